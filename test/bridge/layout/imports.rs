//! Which source file imports from which, in whatever form the import is written.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A path from the crate's root, such as `["text", "diff"]`.
type Path = Vec<String>;
/// For each module that has a file, the others that it imports from.
pub type Graph = BTreeMap<Path, BTreeSet<Path>>;

#[derive(Default)]
struct File {
    /// Each path that the file spells, whether in a `use` or in its code.
    paths: Vec<Path>,
    /// The names that its `use` lines bind.
    bound: BTreeMap<String, Path>,
    /// The paths of its `pub use` lines. They count as imports only if the file uses them too.
    passed_on: Vec<Path>,
    words: Vec<String>,
}

fn is_separator(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [TokenTree::Punct(a), TokenTree::Punct(b), ..] if a.as_char() == ':' && b.as_char() == ':')
}

/// Reads the path or `use` tree at the start of `tokens`, below `path`. Each leaf goes to `found`
/// with the name that it would bind. Gives the tokens that follow.
fn read_tree<'a>(
    mut tokens: &'a [TokenTree],
    mut path: Path,
    found: &mut Vec<(String, Path)>,
) -> &'a [TokenTree] {
    while let [first, rest @ ..] = tokens {
        if let TokenTree::Group(group) = first
            && group.delimiter() == Delimiter::Brace
        {
            let inner: Vec<TokenTree> = group.stream().into_iter().collect();
            for branch in
                inner.split(|token| token.to_string() == ",").filter(|branch| !branch.is_empty())
            {
                read_tree(branch, path.clone(), found);
            }
            return rest;
        }
        match first.to_string().as_str() {
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            "self" => {}
            name => path.push(name.into()),
        }
        tokens = rest;
        if !is_separator(tokens) {
            break;
        }
        tokens = &tokens[2..];
    }
    let alias = match tokens {
        [word, alias, ..] if word.to_string() == "as" => Some(alias.to_string()),
        _ => path.last().cloned(),
    };
    found.push((alias.unwrap_or_default(), path));
    tokens
}

impl File {
    /// Reads `stream`, which stands in `module`.
    fn read(&mut self, stream: TokenStream, module: &Path) {
        let all: Vec<TokenTree> = stream.into_iter().collect();
        let (mut rest, mut found) = (&all[..], Vec::new());
        while let [first, tail @ ..] = rest {
            let before = |back: usize| {
                (all.len() - rest.len()).checked_sub(back).map(|at| all[at].to_string())
            };
            let word = first.to_string();
            rest = match first {
                TokenTree::Group(group) => {
                    let name = before(1).filter(|_| before(2).is_some_and(|word| word == "mod"));
                    self.read(group.stream(), &module.iter().cloned().chain(name).collect());
                    tail
                }
                TokenTree::Ident(_)
                    if word == "use"
                        && tail.first().is_some_and(|next| next.to_string() != "<") =>
                {
                    let is_public = before(1).is_some_and(|word| word == "pub");
                    let after = read_tree(tail, module.clone(), &mut found);
                    let list = if is_public { &mut self.passed_on } else { &mut self.paths };
                    list.extend(found.iter().map(|(_, path)| path.clone()));
                    self.bound.extend(found.drain(..));
                    after
                }
                TokenTree::Ident(_) if is_separator(tail) => {
                    let after = match self.bound.get(&word) {
                        Some(bound) => read_tree(&tail[2..], bound.clone(), &mut found),
                        None => read_tree(rest, module.clone(), &mut found),
                    };
                    self.paths.extend(found.drain(..).map(|(_, path)| path));
                    self.words.push(word);
                    after
                }
                _ => {
                    self.words.push(word);
                    tail
                }
            };
        }
    }
}

/// The module in which the item at `path` is defined, after following any `pub use`.
fn home(files: &BTreeMap<Path, File>, path: &[String]) -> Path {
    let depth = (0..=path.len()).rfind(|&depth| files.contains_key(&path[..depth])).unwrap();
    let passed_on = path.get(depth).and_then(|name| files[&path[..depth]].bound.get(name));
    match passed_on.filter(|other| **other != path[..=depth]) {
        Some(other) => home(files, other),
        None => path[..depth].to_vec(),
    }
}

/// The imports among `sources`, each of which is a file's name under `src/` and its text.
pub fn graph(sources: impl IntoIterator<Item = (String, String)>) -> Graph {
    let mut files = BTreeMap::from([(Path::new(), File::default())]);
    for (name, text) in sources {
        let parts =
            name.trim_end_matches(".rs").split('/').filter(|part| !["mod", "lib"].contains(part));
        let module: Path = parts.map(String::from).collect();
        files.entry(module.clone()).or_default().read(text.parse().unwrap(), &module);
    }
    let imports = |(module, file): (&Path, &File)| {
        let used = file.passed_on.iter().filter(|path| {
            path[..path.len().min(module.len())] != module[..]
                || file.words.contains(&path[path.len() - 1])
        });
        let mut homes = BTreeSet::new();
        for path in file.paths.iter().chain(used) {
            homes.insert(home(&files, path));
            // A glob brings in the modules below too.
            if let [parent @ .., last] = &path[..]
                && last == "*"
                && parent != module
            {
                homes.extend(
                    files
                        .keys()
                        .filter(|other| other.len() == path.len() && other.starts_with(parent))
                        .cloned(),
                );
            }
        }
        homes.remove(module);
        (module.clone(), homes)
    };
    files.iter().map(imports).collect()
}

/// The modules that lie on a circle of imports.
pub fn circles(graph: &Graph) -> Vec<String> {
    let returns = |start: &Path| {
        let (mut seen, mut waiting) = (BTreeSet::new(), Vec::from_iter(&graph[start]));
        while let Some(next) = waiting.pop() {
            if seen.insert(next) {
                waiting.extend(&graph[next]);
            }
        }
        seen.contains(start)
    };
    graph.keys().filter(|module| returns(module)).map(|module| module.join("::")).collect()
}
