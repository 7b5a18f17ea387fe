//! Respelling one link so that it leads to a given place.
//!
//! A link's target has a file part and an anchor. Each has a few possible spellings, those in the
//! link's own style first. The resolver then picks the first pair that leads to the right place.

use std::path::{Component, Path};
use std::sync::Arc;

use super::link_syntax::{Form, Written};
use crate::document::Document;
use crate::search::link_changes::Target;
use crate::text::link::{Anchor, Destination, Link};
use crate::text::{Edit, NodeIndex, line_start};
use crate::workspace::link_text::{self, is_wikilink_syntax};
use crate::workspace::resolver::{Resolver, folder_of};
use crate::workspace::{Node, Note, Workspace, vault};

/// The path to `file` from `folder`.
fn relative(folder: &Path, file: &Path) -> String {
    let shared = folder.components().zip(file.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let path: std::path::PathBuf = up.chain(file.components().skip(shared)).collect();
    if path.as_os_str().is_empty() { ".".into() } else { path.to_string_lossy().into() }
}

/// A relative `path` that begins with `./` or `../`.
fn dotted(path: String) -> String {
    if path.starts_with("../") { path } else { format!("./{path}") }
}

pub struct Speller<'a, 'w> {
    pub workspace: &'a Workspace<'a>,
    pub resolver: &'a Resolver<'w>,
    pub source: &'a Arc<Note>,
    pub link: &'a Link,
    pub written: &'a Written,
    pub target: &'a Target,
    /// The node of `target`, if that is in a note.
    pub node: Option<Node>,
    /// What has been added to the label that the link names, if that was moved.
    pub suffix: Option<&'a str>,
}

impl Speller<'_, '_> {
    /// The edit after which the link leads to the target, and the anchor that it then has.
    pub fn respell(&self) -> Option<(Edit, Anchor)> {
        let (file, anchor) = self.parts();
        let anchors = self.anchors(anchor);
        let files = std::iter::once(file.to_owned()).chain(self.files(file));
        let pairs = files.flat_map(|file| anchors.iter().map(move |it| self.joined(&file, it)));
        let mut spellings = pairs.filter_map(|spelling| Some((self.read(&spelling)?, spelling)));
        let (link, spelling) = spellings.find(|(link, _)| {
            self.target.is_met_by(Target::of(self.resolver, self.source, link).as_ref())
        })?;
        Some((self.edit(spelling), link.anchor))
    }

    fn is_org(&self) -> bool {
        self.source.document.org().is_some()
    }

    /// The file part and the anchor, as they are written.
    fn parts(&self) -> (&str, &str) {
        let text = &self.source.document.text[self.written.target.clone()];
        if !self.is_org() {
            return text.split_once('#').unwrap_or((text, ""));
        }
        let is_anchor = self.link.destination == Destination::Here && !text.starts_with("file:");
        if is_anchor { ("", text) } else { text.split_once("::").unwrap_or((text, "")) }
    }

    fn joined(&self, file: &str, anchor: &str) -> String {
        match self.is_org() {
            _ if anchor.is_empty() => file.into(),
            true if file.is_empty() => anchor.into(),
            true => format!("{file}::{anchor}"),
            false => format!("{file}#{anchor}"),
        }
    }

    /// The link that `spelling` would be in this one's place.
    fn read(&self, spelling: &str) -> Option<Link> {
        let text = match self.written.form {
            Form::Brackets | Form::Plain | Form::Wikilink => format!("[[{spelling}]]"),
            Form::Path => format!("[[file:{}]]", spelling.replace('[', "\\[").replace(']', "\\]")),
            Form::Url => format!("[x]({spelling})"),
            Form::AngledUrl => format!("[x](<{spelling}>)"),
        };
        let (format, config) = (self.source.document.format(), &self.workspace.settings.org);
        let document = Document::parse(text, format, config, &mut ());
        let link = document.links().first().filter(|link| link.span == (0..document.text.len()))?;
        Some(Link { span: self.link.span.clone(), ..link.clone() })
    }

    fn edit(&self, spelling: String) -> Edit {
        let (text, span) = (&self.source.document.text, &self.link.span);
        let is_angled = text[span.clone()].ends_with('>');
        let is_cut_short = spelling
            .contains(|c: char| "[]<>".contains(c) || (!is_angled && " ()".contains(c)))
            || (!is_angled && spelling.ends_with(|c: char| c.is_ascii_punctuation() && c != '/'));
        if self.written.form == Form::Plain && is_cut_short {
            let start = span.start - usize::from(is_angled);
            return Edit::replace(start..span.end, format!("[[{spelling}]]"));
        }
        // Without quotes, the name of an included file ends at its first space.
        let key = text[line_start(text, span.start)..span.start].trim();
        let needs_quotes = self.written.form == Form::Path
            && key.eq_ignore_ascii_case("#+include:")
            && spelling.contains(' ');
        if needs_quotes {
            let end =
                text[span.end..].find(char::is_whitespace).map_or(text.len(), |it| span.end + it);
            return Edit::replace(
                span.start..end,
                format!("\"{spelling}{}\"", &text[span.end..end]),
            );
        }
        Edit::replace(self.written.target.clone(), spelling)
    }

    /// `text` as a part of this link's target.
    fn escaped(&self, text: &str) -> String {
        let old = &self.source.document.text[self.written.target.clone()];
        let encodes_all =
            old.is_ascii() && ["%C", "%D", "%E", "%F"].iter().any(|it| old.contains(it));
        let escape = |c: char| {
            let is_encoded = match self.written.form {
                Form::Brackets | Form::Plain if "[]".contains(c) => return format!("\\{c}"),
                Form::Url => " ()<>%#?\\\"'|&:".contains(c) || (encodes_all && !c.is_ascii()),
                Form::AngledUrl => "<>%#\\|&:".contains(c),
                _ => false,
            };
            match is_encoded {
                true => c.to_string().bytes().map(percent_encoding::percent_encode_byte).collect(),
                false => c.to_string(),
            }
        };
        text.chars().map(escape).collect()
    }

    /// The spellings of the file part, other than `old`.
    fn files(&self, old: &str) -> Vec<String> {
        let (mut files, file) = (Vec::new(), &self.target.path);
        let by_id = |index| Some(format!("id:{}", self.node.as_ref()?.document().id(index)?));
        let own = self.node.as_ref().map_or(NodeIndex::FILE, |node| node.index);
        match &self.link.destination {
            Destination::Id(_) => {
                files.extend([own, NodeIndex::FILE].into_iter().filter_map(by_id))
            }
            Destination::Denote(_) => {
                let identifier =
                    file.file_name().and_then(|name| vault::identifier(name.to_str()?));
                files.extend(identifier.map(|identifier| format!("denote:{identifier}")));
            }
            Destination::Name(_) if self.is_org() => {
                let title = self.node.as_ref().map(link_text::link_title);
                files.extend(title.map(|title| format!("roam:{}", self.escaped(&title))));
                files.extend(by_id(own));
            }
            _ => {}
        }
        let paths = if self.is_org() { vec![self.org_path(old)] } else { self.markdown_paths(old) };
        files.extend(paths);
        // Of two headings with one title, only an ID or a line can name the second.
        files.extend(by_id(own).filter(|_| self.is_org() && self.written.form != Form::Path));
        files
    }

    fn org_path(&self, old: &str) -> String {
        let is_path = matches!(self.link.destination, Destination::Path(_));
        let (scheme, old) = match old.split_once(':') {
            Some((scheme, path)) if is_path && scheme.starts_with("file") => {
                (&old[..=scheme.len()], path)
            }
            None if is_path => ("", old),
            _ => ("file:", ""),
        };
        let file = &self.target.path;
        let mut path = match file.strip_prefix(&self.workspace.settings.home) {
            Ok(below) if old.starts_with("~/") => format!("~/{}", below.display()),
            _ if old.starts_with(['/', '~']) => file.to_string_lossy().into(),
            _ => relative(folder_of(self.source), file),
        };
        let needs_dot = scheme.is_empty() && self.written.form != Form::Path;
        if !old.starts_with(['/', '~']) && (needs_dot || old.starts_with("./")) {
            path = dotted(path);
        }
        let slash = if old.ends_with('/') { "/" } else { "" };
        format!("{scheme}{}{slash}", self.escaped(&path))
    }

    fn markdown_paths(&self, old: &str) -> Vec<String> {
        let (file, folder) = (&self.target.path, folder_of(self.source));
        let is_wikilink = self.written.form == Form::Wikilink;
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let from_top = file.strip_prefix(self.resolver.top(folder)).ok();
        let from_top = from_top.map(|path| path.to_string_lossy().into_owned());
        let (beside, rooted) =
            (relative(folder, file), from_top.as_ref().map(|it| format!("/{it}")));
        let is_dotted = old.starts_with("./") || (is_wikilink && old.starts_with("../"));
        let is_path = matches!(self.link.destination, Destination::Path(_));
        let own_style = match () {
            _ if is_dotted => Some(dotted(beside.clone())),
            _ if old.starts_with('/') => rooted.clone(),
            _ if self.target.is_relative || (!is_wikilink && !is_path) => Some(beside.clone()),
            _ if old.contains('/') => from_top.clone(),
            _ => Some(name),
        };
        let paths = [own_style, from_top, rooted, Some(dotted(beside))].into_iter().flatten();
        let has_extension = old.to_lowercase().ends_with(".md") || (!is_wikilink && !is_path);
        let slash = if old.ends_with('/') { "/" } else { "" };
        let spellings = paths.flat_map(|path| {
            let short = path.strip_suffix(".md").filter(|_| !has_extension).map(String::from);
            short.into_iter().chain([path])
        });
        let fits = |path: &String| !is_wikilink || !path.contains(is_wikilink_syntax);
        spellings.filter(fits).map(|path| self.escaped(&path) + slash).collect()
    }

    /// The spellings of the anchor, beginning with `old`.
    fn anchors(&self, old: &str) -> Vec<String> {
        let Some(node) = self.node.as_ref().filter(|_| self.target.is_anchored) else {
            return vec![old.into()];
        };
        let mut anchors = vec![old.to_owned()];
        anchors.extend(self.suffix.map(|suffix| format!("{old}{suffix}")));
        anchors.extend(self.target.line.map(|line| line.to_string()));
        anchors.push(String::new());
        if !node.index.is_heading() || self.written.form == Form::Path {
            return anchors;
        }
        let title = link_text::link_title(node);
        if self.is_org() {
            let label =
                node.document().property(node.index, "CUSTOM_ID").map(|id| format!("#{id}"));
            anchors
                .extend(matches!(self.link.anchor, Anchor::Fuzzy(_)).then(|| self.escaped(&title)));
            let prefers_label = !matches!(self.link.anchor, Anchor::Heading(_));
            anchors.extend(label.clone().filter(|_| prefers_label));
            anchors.push(format!("*{}", self.escaped(&title)));
            anchors.extend(label);
            if node.document().id(node.index).is_none() {
                anchors.push(node.document().line(node.heading().start).to_string());
            }
            return anchors;
        }
        let is_slug = self.written.form == Form::Url
            && !old.is_empty()
            && !old.contains(|c: char| c.is_uppercase() || c == '%');
        if is_slug {
            let kept = title.chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
            anchors.push(self.escaped(&String::from_iter(kept).to_lowercase().replace(' ', "-")));
        }
        // The titles above it are added one by one, until they tell it from its namesakes.
        let mut titles = Vec::new();
        for index in node.document().outline.lineage(node.index) {
            titles.insert(0, self.escaped(&link_text::link_title(&Node::new(&node.note, index))));
            anchors.push(titles.join("#"));
        }
        anchors
    }
}
