//! What each name means where it is used, as far as one file can tell.

use std::collections::{BTreeMap, HashMap, HashSet};

use pilothouse_format::unit::Alias;

use super::intrinsic;
use crate::options::Options;

pub type ScopeId = usize;

#[derive(Default)]
pub struct Scope<'a> {
    pub parent: Option<ScopeId>,
    pub names: HashMap<&'a str, Entity<'a>>,
    pub uses: Vec<Use<'a>>,
    /// Names that `PUBLIC` (true) or `PRIVATE` lists.
    pub access: HashMap<&'a str, bool>,
    pub private: bool,
    pub implicit_none: bool,
    /// It has a `SAVE` with no list.
    pub saves_all: bool,
    /// Some of its declarations are in a file that is not at hand.
    pub incomplete: bool,
}

#[derive(Clone, Default)]
pub struct Entity<'a> {
    pub role: Role,
    /// It is a dummy argument or a pointer, so a call to it is indirect.
    pub late: bool,
    /// It is saved, has an initial value, or lies in a common block.
    pub is_static: bool,
    /// It is a target, or volatile.
    pub is_target: bool,
    /// It is declared as a string, a complex number or a structure.
    pub is_compound: bool,
    /// The procedures behind it, if it is a generic name.
    pub specifics: Vec<&'a str>,
}

#[derive(Clone, Default, PartialEq)]
pub enum Role {
    /// A scalar, or an external function of which only the type is declared.
    #[default]
    Plain,
    Array {
        /// It has a few elements, and their number is a literal.
        tiny: bool,
    },
    /// A derived type, a statement function or an associate name.
    NoProcedure,
    Intrinsic,
    External,
    /// With its symbol.
    Procedure(String),
}

pub struct Use<'a> {
    pub module: &'a str,
    pub only: bool,
    /// The module's name for each local name that the statement lists.
    pub listed: HashMap<&'a str, &'a str>,
    pub renamed: HashSet<&'a str>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    /// Not a call of the program's own: data, a constructor or an intrinsic.
    NoCall,
    /// With the symbols that it may reach.
    Direct(Vec<String>),
    Indirect(Vec<String>),
    /// A function with one of these symbols, or an array that another file declares.
    Unsure(Vec<String>),
}

/// Where a variable comes from, and how long it lasts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    /// The scope that declares it, if this file does.
    pub scope: Option<ScopeId>,
    pub is_static: bool,
    pub is_target: bool,
    /// It may be another file's, or stand for a static variable.
    pub may_be_static: bool,
}

pub struct Scopes<'a> {
    options: &'a Options,
    pub all: Vec<Scope<'a>>,
    pub modules: BTreeMap<&'a str, ScopeId>,
    /// For each name of a binding, the procedures bound under it. `%name` is another binding.
    pub bindings: BTreeMap<&'a str, Vec<(ScopeId, String)>>,
    pub array_components: HashSet<&'a str>,
}

/// How far a search for a name has come.
#[derive(Default)]
struct Search<'n> {
    /// `module::name` for each module in another file that may hold it.
    candidates: Vec<String>,
    /// A `USE` lists it, so it can come from nowhere else.
    listed: bool,
    implicit_none: bool,
    incomplete: bool,
    visited: HashSet<(ScopeId, &'n str)>,
}

impl<'a> Scopes<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            options,
            all: Vec::new(),
            modules: BTreeMap::new(),
            bindings: BTreeMap::new(),
            array_components: HashSet::new(),
        }
    }

    pub fn open(&mut self, parent: Option<ScopeId>) -> ScopeId {
        self.all.push(Scope {
            parent,
            ..Scope::default()
        });
        self.all.len() - 1
    }

    pub fn entity(&mut self, scope: ScopeId, name: &'a str) -> &mut Entity<'a> {
        self.all[scope].names.entry(name).or_default()
    }

    /// The declaration of `name`, if this file holds it.
    pub fn declared(&self, scope: ScopeId, name: &'a str) -> Option<&Entity<'a>> {
        let (scope, name) = self.find(scope, name, &mut Search::default())?;
        self.all[scope].names.get(name)
    }

    pub fn is_compound(&self, scope: ScopeId, name: &str) -> bool {
        let found = self.find(scope, name, &mut Search::default());
        found.is_some_and(|(owner, name)| self.all[owner].names[name].is_compound)
    }

    pub fn origin(&self, scope: ScopeId, name: &str) -> Origin {
        let mut search = Search::default();
        let Some((owner, name)) = self.find(scope, name, &mut search) else {
            let may_be_static = search.incomplete || !search.candidates.is_empty();
            let is_saved = self.all[scope].saves_all || self.options.static_locals;
            return Origin {
                is_static: is_saved || search.listed || search.implicit_none && !search.incomplete,
                may_be_static,
                ..Origin::default()
            };
        };
        let (entity, own) = (&self.all[owner].names[name], &self.all[owner]);
        let is_saved = !entity.late && (own.saves_all || self.options.static_locals);
        Origin {
            scope: Some(owner),
            is_static: entity.is_static || is_saved || self.modules.values().any(|&it| it == owner),
            is_target: entity.is_target,
            may_be_static: entity.late && entity.is_target || own.incomplete,
        }
    }

    /// Whether `name(x) = …` may define a statement function, by what is declared.
    pub fn allows_statement_function(&self, scope: ScopeId, name: &'a str) -> bool {
        if let Some(entity) = self.all[scope].names.get(name) {
            return entity.role == Role::Plain && !entity.late;
        }
        let mut search = Search::default();
        let found = self.find(scope, name, &mut search);
        let role = found.map(|(scope, name)| &self.all[scope].names[name].role);
        let is_array = matches!(role, Some(Role::Array { .. }));
        !is_array && !search.listed && (!search.implicit_none || search.incomplete)
    }

    /// Whether no module and no missing file can have declared `name` as an array.
    pub fn rules_out_array(&self, scope: ScopeId, name: &str) -> bool {
        let is_local = self.all[scope].names.contains_key(name);
        self.hosts(scope).all(|id| {
            let host = &self.all[id];
            !host.incomplete && (is_local || host.uses.is_empty())
        })
    }

    /// `scope` and the scopes around it.
    pub fn hosts(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| self.all[scope].parent)
    }

    /// What `CALL name` or, without `called`, `name(…)` refers to.
    pub fn meaning(&self, scope: ScopeId, name: &'a str, called: bool) -> Meaning {
        let is_intrinsic = |name| match called {
            true => intrinsic::is_subroutine(name),
            false => intrinsic::is_function(name),
        };
        let mut search = Search::default();
        let Some((owner, name)) = self.find(scope, name, &mut search) else {
            let unsure = !called && (search.incomplete || !search.candidates.is_empty());
            let mut symbols = search.candidates;
            if !search.listed && is_intrinsic(name) {
                return Meaning::NoCall;
            }
            if !search.listed && (called || !search.implicit_none || search.incomplete) {
                symbols.push(self.options.link_name(name));
            }
            return match unsure {
                _ if symbols.is_empty() => Meaning::NoCall,
                true => Meaning::Unsure(symbols),
                false => Meaning::Direct(symbols),
            };
        };
        let entity = &self.all[owner].names[name];
        match entity.role {
            _ if !entity.specifics.is_empty() => {
                Meaning::Direct([self.symbols(owner, name), search.candidates].concat())
            }
            Role::Array { .. } | Role::NoProcedure | Role::Intrinsic => Meaning::NoCall,
            // The missing declarations may give it a shape.
            Role::Plain if !called && self.all[owner].incomplete && !is_intrinsic(name) => {
                Meaning::Unsure(self.symbols(owner, name))
            }
            _ if entity.late => Meaning::Indirect(Vec::new()),
            Role::Plain if is_intrinsic(name) => Meaning::NoCall,
            _ => Meaning::Direct(self.symbols(owner, name)),
        }
    }

    /// What `x%name(…)` refers to.
    pub fn component_meaning(&self, name: &str, called: bool) -> Meaning {
        let mut symbols = self.bound_symbols(name);
        let certain = called || self.bindings.contains_key(name);
        symbols.push(format!("%{name}"));
        match certain {
            true if called || !self.array_components.contains(name) => Meaning::Indirect(symbols),
            false if self.array_components.contains(name) => Meaning::NoCall,
            _ => Meaning::Unsure(symbols),
        }
    }

    /// What other files need to know about the names in this file's modules and types.
    pub fn aliases(&self) -> Vec<Alias> {
        let mut aliases: BTreeMap<String, Vec<String>> = BTreeMap::new();
        let mut add = |symbol, targets| aliases.entry(symbol).or_default().extend(targets);
        for (module, &id) in &self.modules {
            let scope = &self.all[id];
            for (name, entity) in &scope.names {
                let symbol = format!("{module}::{name}");
                match &entity.role {
                    _ if !entity.specifics.is_empty() => add(symbol, self.symbols(id, name)),
                    Role::Array { .. } | Role::NoProcedure => add(symbol, Vec::new()),
                    Role::Procedure(own) if *own == symbol => {}
                    Role::Procedure(_) | Role::External => add(symbol, self.symbols(id, name)),
                    Role::Plain | Role::Intrinsic => {}
                }
            }
            for used in &scope.uses {
                let everything = (!used.only).then_some((&"*", &"*"));
                for (local, remote) in used.listed.iter().chain(everything) {
                    let target = format!("{}::{remote}", used.module);
                    add(format!("{module}::{local}"), vec![target]);
                }
            }
        }
        for name in &self.array_components {
            add(format!("%{name}"), Vec::new());
        }
        for name in self.bindings.keys() {
            add(format!("%{name}"), self.bound_symbols(name));
        }
        let aliases = aliases.into_iter();
        aliases
            .map(|(symbol, targets)| Alias { symbol, targets })
            .collect()
    }

    fn bound_symbols(&self, name: &str) -> Vec<String> {
        let targets = self.bindings.get(name).into_iter().flatten();
        let symbols = targets.flat_map(|(scope, target)| match target.starts_with('%') {
            true => vec![target.clone()],
            false => self.specific_symbols(*scope, target),
        });
        symbols.collect()
    }

    /// The symbols behind the name that `scope` declares.
    fn symbols(&self, scope: ScopeId, name: &str) -> Vec<String> {
        match &self.all[scope].names[name].specifics[..] {
            [] => self.specific_symbols(scope, name),
            specifics => specifics
                .iter()
                .flat_map(|specific| self.specific_symbols(scope, specific))
                .collect(),
        }
    }

    fn specific_symbols<'n>(&'n self, scope: ScopeId, name: &'n str) -> Vec<String> {
        let mut search = Search::default();
        match self.find(scope, name, &mut search) {
            Some((scope, name)) => match &self.all[scope].names[name].role {
                Role::Procedure(symbol) => vec![symbol.clone()],
                _ => vec![self.options.link_name(name)],
            },
            None => search.candidates,
        }
    }

    /// The scope that declares `name`, and its name there.
    fn find<'n>(
        &self,
        scope: ScopeId,
        name: &'n str,
        search: &mut Search<'n>,
    ) -> Option<(ScopeId, &'n str)>
    where
        'a: 'n,
    {
        for host in self.hosts(scope) {
            search.implicit_none |= self.all[host].implicit_none;
            search.incomplete |= self.all[host].incomplete;
            let mut places = vec![(host, name)];
            while let Some((id, name)) = places.pop() {
                let scope = &self.all[id];
                let hidden = id != host && !*scope.access.get(name).unwrap_or(&!scope.private);
                if hidden || !search.visited.insert((id, name)) {
                    continue;
                }
                if scope.names.contains_key(name) {
                    return Some((id, name));
                }
                for used in &scope.uses {
                    let listed = used.listed.get(name).copied();
                    if listed.is_none() && (used.only || used.renamed.contains(name)) {
                        continue;
                    }
                    search.listed |= listed.is_some();
                    let remote = listed.unwrap_or(name);
                    match self.modules.get(used.module) {
                        Some(&module) => places.push((module, remote)),
                        None => search.candidates.push(format!("{}::{remote}", used.module)),
                    }
                }
            }
            if search.listed {
                break;
            }
        }
        None
    }
}
