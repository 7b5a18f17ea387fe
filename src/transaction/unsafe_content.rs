//! The rule that a write may not give Emacs new Lisp to evaluate without asking.
//!
//! The pieces of code before and after a change are compared as multisets, over all
//! its files. So a piece may stay, move or go, and an altered piece or a further copy
//! is new. A file also has the code of the files that it names as setup files or includes.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::error::{Code, Error, Result};
use crate::org::code::{self, CodeKind, Findings, Import, Piece};
use crate::text::{self, BLANKS};
use crate::workspace::{Note, Workspace, allowed, local_variables, setup};

/// Lisp's reader recurses, so it is given no longer text than this.
const LISP_BYTES: usize = 1_000;

/// A piece of code that Emacs could evaluate, and the place in a note that it comes from.
struct LiveCode<'a> {
    hash: u64,
    note: &'a Note,
    offset: usize,
    source: Source<'a>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    /// The note's own text.
    Own(CodeKind, &'a str),
    /// A local variable that calls a mode.
    Mode,
    /// A file that the note names.
    Imported(CodeKind),
    /// A file that the note names, and that cannot be checked.
    Unknown,
}

/// Fails with `UNSAFE_CONTENT` if the `changed` notes, each before and after, gain code.
/// Code with a hash in `restorable` may come back. Returns the hashes of the code that they lose.
pub fn check(
    workspace: &Workspace,
    changed: &[(&Note, &Note)],
    restorable: &[u64],
) -> Result<Vec<u64>> {
    let settings = &workspace.settings;
    if !settings.code.allow_code {
        ensure_no_template(workspace, changed)?;
    }
    let (mut old, mut new, mut imports_differ) = (Vec::new(), Vec::new(), false);
    for &(before, after) in changed {
        let texts = [before, after].map(|note| note.document.text.as_str());
        old.extend(mode_calls(before));
        new.extend(mode_calls(after));
        let is_org = [before, after].map(opens_as_org);
        if is_org == [false; 2] && !code::may_change_imports(texts[0], texts[1]) {
            continue;
        }
        let sections = match is_org[0] == is_org[1] && before.path == after.path {
            true => code::changed_sections(texts[0], texts[1], &settings.org),
            false => texts.map(|text| 0..text.len()),
        };
        let mut importable = [Vec::new(), Vec::new()];
        for (side, (note, live)) in [(before, &mut old), (after, &mut new)].into_iter().enumerate()
        {
            let scan = |heed_blocks| {
                code::scan(texts[side], sections[side].clone(), &settings.org, heed_blocks)
            };
            let found = scan(true);
            importable[side] =
                [&found, &scan(false)].map(|found| summary(texts[side], found)).concat();
            if is_org[side] {
                live.extend(found.pieces.iter().flat_map(|piece| own(note, piece)));
            }
        }
        imports_differ |=
            importable[0] != importable[1] || is_org[0] != is_org[1] || before.path != after.path;
    }

    let others = if imports_differ { workspace.all_notes()?.notes } else { Default::default() };
    if imports_differ {
        let paths = changed.iter().flat_map(|(before, after)| [&before.path, &after.path]);
        let paths: HashSet<&OsStr> = paths.map(|path| path.as_os_str()).collect();
        let is_changed = |path: &Path| paths.contains(path.as_os_str());
        let others = others.iter().map(|note| &**note).filter(|note| !is_changed(&note.path));
        let (befores, afters): (Vec<&Note>, Vec<&Note>) = changed.iter().copied().unzip();
        for (drafts, live) in [(befores, &mut old), (afters, &mut new)] {
            let mut imports = Imports { workspace, drafts: &drafts, scanned: HashMap::new() };
            for note in
                drafts.iter().copied().chain(others.clone()).filter(|note| opens_as_org(note))
            {
                imports.collect(note, live);
            }
        }
    }

    let (added, removed) = difference(&old, new);
    if !settings.code.allow_code {
        let mut restorable = counts(restorable.iter().copied());
        let added: Vec<LiveCode> =
            added.into_iter().filter(|live| !take(&mut restorable, live.hash)).collect();
        if let Some(live) = first_unsafe(workspace, &added)? {
            return Err(refusal(live));
        }
    }
    Ok(removed)
}

/// The hashes of all the code that `note` itself has.
pub fn own_code(workspace: &Workspace, note: &Note) -> Vec<u64> {
    let text = &note.document.text;
    let found = code::scan(text, 0..text.len(), &workspace.settings.org, true);
    let pieces = found.pieces.iter().filter(|_| opens_as_org(note));
    let code = pieces.flat_map(|piece| own(note, piece));
    code.chain(mode_calls(note)).map(|live| live.hash).collect()
}

/// The local variables of `note` by which a visit calls a mode, other than one for notes.
/// A `-*-` line that is too long to check counts as one, since it can overflow Lisp's reader.
fn mode_calls(note: &Note) -> impl Iterator<Item = LiveCode<'_>> {
    let text = &note.document.text;
    let mut calls = local_variables::values(text, "mode");
    calls.retain(|mode| !["org", "markdown", "gfm", "text"].contains(&&*mode.to_lowercase()));
    // Emacs asks before it evaluates any other form, and a form may go on in the next line.
    let may_call =
        |form: &&str| form.contains("-mode") || form.contains('\\') || !form.ends_with(')');
    calls.extend(local_variables::values(text, "eval").into_iter().filter(may_call));
    let [first_line, _] = local_variables::parts(text);
    calls.extend((first_line.len() > LISP_BYTES).then_some(first_line));
    calls.into_iter().map(move |call| {
        let offset = text::range_in(text, call).start;
        LiveCode { hash: identity("mode", call), note, offset, source: Source::Mode }
    })
}

/// Whether Emacs visits `note` in Org mode, which a file's local variables can ask for.
fn opens_as_org(note: &Note) -> bool {
    let modes = || local_variables::values(&note.document.text, "mode");
    note.document.org().is_some() || modes().iter().any(|mode| mode.eq_ignore_ascii_case("org"))
}

/// A hash of `code` that indentation does not change. Journals keep it, so it must stay as it is.
fn identity(label: &str, code: &str) -> u64 {
    let lines = code.lines().map(|line| line.trim_matches(BLANKS));
    text::hash(&std::iter::once(label).chain(lines).collect::<Vec<_>>().join("\n"))
}

fn label(kind: CodeKind) -> &'static str {
    match kind {
        CodeKind::Date => "date",
        CodeKind::HeaderArgument | CodeKind::FileHeaderArgument => "header",
        CodeKind::NowebCall => "noweb",
        CodeKind::Formula => "formula",
        CodeKind::Macro => "macro",
        CodeKind::DynamicBlock => "block",
        CodeKind::LinkFunction => "link",
    }
}

/// Code outside a verbatim block counts twice, because more of Org's commands evaluate it there. So
/// moving code into a block is allowed, and moving it out is refused.
fn own<'a>(note: &'a Note, piece: &Piece) -> impl Iterator<Item = LiveCode<'a>> + use<'a> {
    let (code, offset) = (&note.document.text[piece.span.clone()], piece.span.start);
    let (hash, source) = (identity(label(piece.kind), code), Source::Own(piece.kind, code));
    let hashes = [Some(hash), (!piece.in_block).then_some(!hash)];
    hashes.into_iter().flatten().map(move |hash| LiveCode { hash, note, offset, source })
}

/// Hashes of the code and the imports that another file would get by importing `text`.
fn summary(text: &str, found: &Findings) -> Vec<(Option<Import>, u64)> {
    let pieces = found.pieces.iter().filter(|piece| Import::Whole.takes(piece.kind));
    let pieces = pieces.map(|piece| (None, identity(label(piece.kind), &text[piece.span.clone()])));
    let imports = found.imports.iter().cloned();
    pieces.chain(imports.map(|(import, name)| (Some(import), text::hash(&text[name])))).collect()
}

fn counts(hashes: impl Iterator<Item = u64>) -> HashMap<u64, usize> {
    let mut counts = HashMap::new();
    hashes.for_each(|hash| *counts.entry(hash).or_default() += 1);
    counts
}

/// Takes one `hash` out of `counts`, if there is one.
fn take(counts: &mut HashMap<u64, usize>, hash: u64) -> bool {
    counts.get_mut(&hash).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
}

/// The pieces that only `new` has, and the hashes of those that only `old` has.
fn difference<'a>(old: &[LiveCode], mut new: Vec<LiveCode<'a>>) -> (Vec<LiveCode<'a>>, Vec<u64>) {
    let mut left = counts(old.iter().map(|live| live.hash));
    new.retain(|live| !take(&mut left, live.hash));
    (new, old.iter().map(|live| live.hash).filter(|&hash| take(&mut left, hash)).collect())
}

/// The first of `added` that is not a call of a known date function with literal arguments.
fn first_unsafe<'a>(
    workspace: &Workspace,
    added: &'a [LiveCode<'a>],
) -> Result<Option<&'a LiveCode<'a>>> {
    let mut dates = Vec::new();
    for live in added {
        match live.source {
            Source::Own(CodeKind::Date, date) if date.len() <= LISP_BYTES => dates.push(date),
            _ => return Ok(Some(live)),
        }
    }
    if dates.is_empty() {
        return Ok(None);
    }
    let first = workspace.editor.first_unknown_date(&dates)?;
    Ok(first.and_then(|index| added.get(index)))
}

/// The error for `live`. It quotes nothing, because the code may be from a file that is not allowed.
fn refusal(live: &LiveCode) -> Error {
    let what = |kind| match kind {
        CodeKind::Date => "a %%(…) date that is not a known date function with literal arguments",
        CodeKind::HeaderArgument | CodeKind::FileHeaderArgument => {
            "Lisp in a Babel header argument or call"
        }
        CodeKind::NowebCall => "Lisp in a noweb call",
        CodeKind::Formula => "Lisp in a table formula",
        CodeKind::Macro => "a macro that evaluates Lisp",
        CodeKind::DynamicBlock => "a dynamic block that calls Lisp",
        CodeKind::LinkFunction => "a link abbreviation that calls a function",
    };
    let (what, advice) = match live.source {
        Source::Own(
            kind
            @ (CodeKind::Date | CodeKind::DynamicBlock | CodeKind::NowebCall | CodeKind::Macro),
            _,
        ) => (
            what(kind).into(),
            "To show it as an example, begin its line with `: `, outside any source block",
        ),
        Source::Own(kind, _) => {
            (what(kind).into(), "Use a literal value, or put it in an example block to show it")
        }
        Source::Imported(kind) => (
            format!("{}, from the file that this line names", what(kind)),
            "Keep Lisp out of setup files and included files, and name none that has any",
        ),
        Source::Mode => {
            ("a local variable that turns a mode on".into(), "Leave the `mode:` or `eval:` out")
        }
        Source::Unknown => (
            "a setup file or included file that cannot be checked".into(),
            "Name a local, unencrypted file of up to 1 MB",
        ),
    };
    let (file, line) = (live.note.file(), live.note.document.line(live.offset));
    Code::UnsafeContent
        .error(format!(
            "{file}:{line}: the change would add {what}. Emacs could evaluate that without asking"
        ))
        .suggest([advice, "Ask the user to write it in Emacs"])
        .detail("file", file)
        .detail("line", line)
}

/// Fails if a capture template is read from a changed file. A template can run any Lisp and read any file.
fn ensure_no_template(workspace: &Workspace, changed: &[(&Note, &Note)]) -> Result<()> {
    let settings = &workspace.settings;
    let mut files = settings.code.template_files.clone();
    for template in &settings.code.template_files {
        // Org inserts a `%[file]` before it looks for Lisp.
        let (text, directory) =
            (setup::read(template).unwrap_or_default(), template.parent().unwrap_or(template));
        let names = text.split("%[").skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
        files.extend(names.filter_map(|name| setup::expand(&settings.home, directory, name)));
    }
    let files: Vec<PathBuf> = files.iter().filter_map(|file| allowed::true_name(file)).collect();
    let mut notes = changed.iter().flat_map(|&(before, after)| [before, after]);
    let Some(note) = notes.find(|note| files.contains(&note.path)) else { return Ok(()) };
    let file = note.file();
    Err(Code::UnsafeContent
        .error(format!("A capture template is read from {file}, and a template can run Lisp"))
        .suggest(["Ask the user to edit that file in Emacs"])
        .detail("file", file))
}

/// What one imported file gives: its code, and the files that it names in turn.
#[derive(Default)]
struct Imported {
    pieces: Vec<(CodeKind, u64)>,
    imports: Vec<(Import, String)>,
}

/// Follows `#+setupfile:` and `#+include:` lines, with `drafts` in place of their files.
struct Imports<'a> {
    workspace: &'a Workspace<'a>,
    drafts: &'a [&'a Note],
    scanned: HashMap<(PathBuf, Import), Option<Rc<Imported>>>,
}

impl Imports<'_> {
    /// Adds the code that `note` gets from other files to `live`.
    fn collect<'n>(&mut self, note: &'n Note, live: &mut Vec<LiveCode<'n>>) {
        let settings = &self.workspace.settings;
        let text = &note.document.text;
        if !setup::may_name_files(text) {
            return;
        }
        let mut seen = HashSet::new();
        for (import, Range { start: offset, end }) in
            code::scan(text, 0..text.len(), &settings.org, true).imports
        {
            let code = |hash, source| LiveCode { hash, note, offset, source };
            let mut waiting = vec![(import, text[offset..end].to_owned(), note.path.clone())];
            while let Some((import, name, named_in)) = waiting.pop() {
                let path =
                    setup::expand(&settings.home, named_in.parent().unwrap_or(&named_in), &name);
                if !seen.insert((path.clone().ok_or(name.clone()), import)) {
                    continue;
                }
                let path = path.filter(|_| seen.len() <= setup::MOST_FILES);
                let Some((imported, path)) =
                    path.and_then(|path| Some((self.scan(&path, import)?, path)))
                else {
                    live.push(code(identity("unknown", &name), Source::Unknown));
                    continue;
                };
                live.extend(
                    imported.pieces.iter().map(|&(kind, hash)| code(hash, Source::Imported(kind))),
                );
                let further = imported.imports.iter().cloned();
                waiting.extend(further.map(|(import, name)| (import, name, path.clone())));
            }
        }
    }

    /// What the file `path` gives by way of `import`; none if it cannot be read.
    fn scan(&mut self, path: &Path, import: Import) -> Option<Rc<Imported>> {
        let key = (allowed::true_name(path)?, import);
        if let Some(known) = self.scanned.get(&key) {
            return known.clone();
        }
        let imported = self.text(&key.0).map(|text| {
            let heed_blocks = matches!(import, Import::Settings | Import::Whole);
            let found = code::scan(&text, 0..text.len(), &self.workspace.settings.org, heed_blocks);
            let pieces = found.pieces.iter().filter(|piece| import.takes(piece.kind));
            let follows = |next: Import| match import {
                Import::Settings => next == Import::Settings,
                Import::Whole | Import::Part => true,
                Import::Source => false,
            };
            let imports = found.imports.iter().filter(|(next, _)| follows(*next));
            Rc::new(Imported {
                pieces: pieces
                    .map(|piece| (piece.kind, identity("imported", &text[piece.span.clone()])))
                    .collect(),
                imports: imports
                    .map(|(next, name)| (*next, text[name.clone()].to_owned()))
                    .collect(),
            })
        });
        self.scanned.insert(key, imported.clone());
        imported
    }

    fn text(&self, path: &Path) -> Option<String> {
        if let Some(draft) = self.drafts.iter().find(|draft| draft.path == path) {
            Some(draft.document.real_text().into_owned())
        } else if !path.exists() {
            Some(String::new())
        } else if self.workspace.allowed.admits(path) {
            Some(self.workspace.note(path).ok()?.document.real_text().into_owned())
        } else {
            setup::read(path)
        }
    }
}
