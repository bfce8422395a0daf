//! What parsing a file gives.

use pilothouse_plan::Diagnostic;

use super::body::Body;
use super::header::Header;
use super::scope::{ScopeId, Scopes};
use super::steering::OfModule;
use crate::options::Options;
use crate::read::source::Source;
use crate::read::statement::Statement;

/// All that is known about a file.
pub struct File<'a> {
    pub source: &'a Source,
    pub options: &'a Options,
    pub statements: &'a [Statement],
    pub scopes: Scopes<'a>,
    /// In the order in which they start.
    pub procedures: Vec<Procedure<'a>>,
    pub steered_modules: Vec<OfModule<'a>>,
    pub diagnostics: Vec<Diagnostic>,
}

pub struct Procedure<'a> {
    pub name: &'a str,
    pub module: Option<&'a str>,
    pub symbol: String,
    pub is_main: bool,
    pub is_internal: bool,
    pub is_function: bool,
    /// It is elemental or a pure function, which callers expect to inline and vectorise.
    pub is_inline: bool,
    pub scope: ScopeId,
    /// The indexes of its first statement and of its `END`.
    pub first: usize,
    pub last: usize,
    pub body: Body<'a>,
}

impl File<'_> {
    /// The symbol of an external or module procedure.
    pub fn symbol(&self, header: &Header, module: Option<&str>) -> String {
        match (&header.binding, module) {
            (Some(label), _) => label.clone(),
            (None, Some(module)) => format!("{module}::{}", header.name),
            (None, None) => self.options.link_name(header.name),
        }
    }
}
