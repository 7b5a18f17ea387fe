//! Parsing Org's match strings, such as `+LEVEL=2-someday/-DONE`.

use std::cmp::Ordering;

use regex::Regex;

use super::regexp;
use crate::error::{Result, invalid};
use crate::text::{LazyRegex, lazy_regex};

/// A tag or keyword in a match: either an exact name or a regular expression.
#[derive(Clone, Debug)]
pub enum NamePattern {
    Exact(String),
    Regex(Regex),
}

impl NamePattern {
    /// Reads `name` or `{regexp}`.
    pub fn parse(text: &str) -> Result<Self> {
        Ok(match text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            Some(pattern) => Self::Regex(regexp::compile(pattern, true)?),
            None => Self::Exact(text.into()),
        })
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Exact(name) => name == text,
            Self::Regex(pattern) => pattern.is_match(text),
        }
    }
}

#[derive(Debug)]
pub enum Test {
    Tag(NamePattern),
    Keyword(NamePattern),
    Property(String, Comparison),
}

#[derive(Debug)]
pub struct Comparison {
    accepted: &'static [Ordering],
    operand: Operand,
}

#[derive(Debug)]
enum Operand {
    Number(f64),
    Text(String),
    Pattern(NamePattern),
}

impl Comparison {
    /// Pass an empty `value` for an absent property. Against a number, other text counts as 0.
    pub fn holds(&self, value: &str) -> bool {
        self.accepted.contains(&match &self.operand {
            Operand::Number(number) => value.parse().unwrap_or(0.0_f64).total_cmp(number),
            Operand::Text(text) => value.cmp(text),
            Operand::Pattern(pattern) => pattern.matches(value).cmp(&true),
        })
    }
}

/// The alternatives between `|`s. One holds if each of its tests gives the result paired with it.
pub type Alternatives = Vec<Vec<(bool, Test)>>;

#[derive(Debug)]
pub struct Matcher {
    /// The parts before and after the slash, which must both hold.
    pub parts: Vec<Alternatives>,
    /// The `/!` that asks for a keyword which is not done.
    pub open_only: bool,
}

static TERM: LazyRegex = lazy_regex!({
    let name = r"\{[^}]+\}";
    let compared = format!(r#"((?:\w|\\-)+)(<>|[<>=]=?|[!/]=)({name}|"[^"<]*"|-?[.0-9]+)"#);
    format!(r"^&?([-+:])?(?:{compared}|({name}|[\w@#%]+))")
});

impl Matcher {
    /// Fails on comparisons of times, which are not supported.
    pub fn parse(text: &str) -> Result<Self> {
        let mut matcher = Self { parts: Vec::new(), open_only: false };
        let (mut alternatives, mut terms, mut rest) = (Vec::new(), Vec::new(), text.trim());
        while !rest.is_empty() {
            if let Some(after) = rest.strip_prefix(['|', '/']) {
                alternatives.push(std::mem::take(&mut terms));
                if rest.starts_with('/') {
                    matcher.parts.push(std::mem::take(&mut alternatives));
                }
                rest = after.trim_start_matches('!');
                matcher.open_only |= rest.len() < after.len();
                continue;
            }
            let unknown = || invalid(format!("Only Org can apply `{rest}` in the match {text}"));
            let term = TERM.captures(rest).ok_or_else(unknown)?;
            let test =
                match term.get(5).map(|name| NamePattern::parse(name.as_str())).transpose()? {
                    Some(name) if matcher.parts.is_empty() => Test::Tag(name),
                    Some(name) => Test::Keyword(name),
                    None => Test::Property(
                        term[2].replace("\\-", "-").to_uppercase(),
                        comparison(&term[3], &term[4]).ok_or_else(unknown)?,
                    ),
                };
            terms.push((term.get(1).is_none_or(|sign| sign.as_str() != "-"), test));
            rest = &rest[term[0].len()..];
        }
        alternatives.push(terms);
        matcher.parts.push(alternatives);
        Ok(matcher)
    }
}

fn comparison(operator: &str, operand: &str) -> Option<Comparison> {
    use Ordering::{Equal, Greater, Less};
    let accepted: &[Ordering] = match operator {
        "<" => &[Less],
        "<=" => &[Less, Equal],
        ">" => &[Greater],
        ">=" => &[Greater, Equal],
        "=" | "==" => &[Equal],
        _ => &[Less, Greater],
    };
    let operand = match operand.as_bytes()[0] {
        b'{' => Operand::Pattern(NamePattern::parse(operand).ok()?),
        b'"' => Operand::Text(operand.trim_matches('"').into()),
        _ => Operand::Number(operand.parse().ok()?),
    };
    Some(Comparison { accepted, operand })
}
