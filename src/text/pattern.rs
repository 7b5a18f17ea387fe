//! Compiling regular expressions: the constant ones in this crate, and those that callers give.

use regex::{Regex, RegexBuilder};

use crate::error::{Error, Result};

/// A constant regular expression, which is compiled when it is first used.
pub type LazyRegex = std::sync::LazyLock<Regex>;

/// Makes a [`LazyRegex`] from a string, or from an expression that builds one.
macro_rules! lazy_regex {
    ($source:expr) => {
        std::sync::LazyLock::new(|| regex::Regex::new(&$source).expect("a valid constant pattern"))
    };
}
pub(crate) use lazy_regex;

/// Compiles a caller's regular expression, with one tool's size limit and error messages.
pub struct RegexCompiler {
    pub compiled_bytes: usize,
    /// Whether `$` also matches before a CR.
    pub crlf: bool,
    pub too_large: fn() -> Error,
    pub malformed: fn(regex::Error) -> Error,
}

impl RegexCompiler {
    pub fn compile(&self, source: &str, ignore_case: bool) -> Result<Regex> {
        let mut builder = RegexBuilder::new(source);
        builder.multi_line(true).crlf(self.crlf).case_insensitive(ignore_case);
        builder.size_limit(self.compiled_bytes).build().map_err(|error| match error {
            regex::Error::CompiledTooBig(_) => (self.too_large)(),
            error => (self.malformed)(error),
        })
    }
}
