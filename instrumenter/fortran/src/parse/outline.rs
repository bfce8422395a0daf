//! Splits a file into program units, and hands each procedure's statements to its body.

use std::collections::HashMap;

use pilothouse_plan::Diagnostic;

use super::arm_filter::ArmFilter;
use super::body::{Body, MAX_NESTING, too_deep};
use super::declaration::{declare, declare_member, declare_type};
use super::directive::{self, Directive, Mistake};
use super::file::{File, Procedure};
use super::header::Header;
use super::kind::{Kind, classify};
use super::scope::{Role, ScopeId, Scopes, Use};
use super::steering::{OfModule, Placed, Steering};
use super::syntax::{group_after, is_name, items, name};
use crate::options::Options;
use crate::read::source::Source;
use crate::read::statement::{Class, Statement};

/// As many as `kit/assets/calls.s` looks for.
const MOST_STEERED_MODULES: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Part<'a> {
    Module(&'a str),
    BlockData,
    /// With its index in [`File::procedures`].
    Procedure(usize),
    /// With its generic name, which may be empty.
    Interface(&'a str),
    InterfaceBody,
    Type,
}

#[derive(Clone, Copy, PartialEq)]
struct Frame<'a> {
    part: Part<'a>,
    scope: ScopeId,
    contains: bool,
}

struct Parser<'a> {
    file: File<'a>,
    frames: Vec<Frame<'a>>,
    arms: ArmFilter,
    /// The statement after the last line of the latest directive of ours.
    after_directive: usize,
}

/// Fails with the reason why the file cannot be probed.
pub fn parse<'a>(
    source: &'a Source,
    statements: &'a [Statement],
    options: &'a Options,
) -> Result<File<'a>, String> {
    let mut parser = Parser {
        file: File {
            source,
            options,
            statements,
            scopes: Scopes::new(options),
            procedures: Vec::new(),
            steered_modules: Vec::new(),
            diagnostics: Vec::new(),
        },
        frames: Vec::new(),
        arms: ArmFilter::default(),
        after_directive: 0,
    };
    for (index, statement) in statements.iter().enumerate() {
        let arm = source.lines[statement.first_line].arm;
        let arms = source.conditionals.around(arm).take(MAX_NESTING + 1);
        if parser.frames.len().max(arms.count()) > MAX_NESTING {
            return Err(too_deep());
        }
        if statement.text.starts_with("callpilothouse_v1_") {
            return Err("it has probes already".to_owned());
        }
        if !parser.skips(arm) {
            parser.statement(index);
        }
    }
    match parser.frames.is_empty() {
        true => Ok(parser.file),
        false => Err("a program unit has no `END` that could be found".to_owned()),
    }
}

impl<'a> Parser<'a> {
    fn skips(&mut self, arm: usize) -> bool {
        let nesting = (self.frames.len(), self.body().map_or(0, |b| b.depth()));
        let skips = self
            .arms
            .skips(&self.file.source.conditionals, arm, nesting);
        if let Some(body) = self.body().filter(|_| skips) {
            body.refuse("its structure depends on preprocessor conditionals".to_owned());
        }
        skips
    }

    fn body(&mut self) -> Option<&mut Body<'a>> {
        let index = self.innermost_procedure()?;
        Some(&mut self.file.procedures[index].body)
    }

    fn innermost_procedure(&self) -> Option<usize> {
        self.frames.iter().rev().find_map(|frame| match frame.part {
            Part::Procedure(index) => Some(index),
            _ => None,
        })
    }

    fn statement(&mut self, index: usize) {
        let statement = &self.file.statements[index];
        let top = self.frames.last().copied();
        match (statement.class, top) {
            (Class::Pilothouse, _) => self.directive(index),
            (Class::Code, None) => self.unit(index),
            (Class::Code, Some(frame)) => self.code(index, frame),
            (class, Some(frame)) => {
                self.file.scopes.all[frame.scope].incomplete |= class == Class::MissingInclude;
                if let (Part::Procedure(procedure), false) = (frame.part, frame.contains) {
                    self.file.procedures[procedure].body.other(index, statement);
                }
            }
            // It starts a main program that has no `PROGRAM` statement.
            (Class::OpenMp | Class::OpenAcc, None) if !self.file.options.readable => {
                self.start_main("main", index);
                self.statement(index);
            }
            (_, None) => {}
        }
    }

    /// Reads the statement that starts a program unit.
    fn unit(&mut self, index: usize) {
        let statement = &self.file.statements[index];
        let text = statement.text.as_str();
        let named = |word| text.strip_prefix(word).filter(|name| is_name(name));
        if let Some(name) = named("program") {
            self.start_main(name, index);
        } else if let Some(name) = named("module") {
            let scope = self.push(Part::Module(name), None);
            self.file.scopes.modules.insert(name, scope);
        } else if let Some((parents, own)) = group_after(text, "submodule")
            && let Some((module, _)) = name(parents).filter(|_| is_name(own))
        {
            let host = self.file.scopes.modules.get(module).copied();
            let scope = self.push(Part::Module(module), host);
            self.file.scopes.all[scope].uses.push(Use {
                module,
                only: false,
                listed: HashMap::new(),
                renamed: Default::default(),
            });
        } else if text == "blockdata" || named("blockdata").is_some() {
            self.push(Part::BlockData, None);
        } else if let Some(header) = Header::parse(statement) {
            self.start_procedure(&header, index);
        } else if !(self.file.options.readable && matches!(classify(statement).1, Kind::Unknown)) {
            self.start_main("main", index);
            self.statement(index);
        }
    }

    fn code(&mut self, index: usize, frame: Frame<'a>) {
        let statement = &self.file.statements[index];
        let text = statement.text.as_str();
        let scopes = &mut self.file.scopes;
        let (label, kind) = classify(statement);
        if let (Part::Module(_), Kind::End | Kind::Contains) = (frame.part, &kind)
            && let Some(module) = self.file.steered_modules.last_mut()
        {
            module.last.get_or_insert(index);
        }
        match (frame.part, &kind) {
            (Part::Type, _) if !text.starts_with("endtype") => {
                declare_member(scopes, frame.scope, text);
            }
            (Part::Interface(generic), _) if !text.starts_with("endinterface") => {
                self.interface_member(generic, frame.scope, index);
            }
            (Part::Type | Part::Interface(_), _) => self.end_declaration(index),
            (Part::BlockData, _) if text.starts_with("endblockdata") => self.end(index),
            (_, Kind::End) => self.end(index),
            _ if frame.contains => self.contained(index),
            (_, Kind::Contains) => {
                self.frames
                    .last_mut()
                    .expect("`frame` is the last")
                    .contains = true;
                if let Part::Procedure(procedure) = frame.part {
                    self.file.procedures[procedure].body.finish(index);
                }
            }
            (part, _) => {
                let scope = match part {
                    Part::Procedure(procedure) => self.file.procedures[procedure].body.scope(),
                    _ => frame.scope,
                };
                let inner = |part| Frame {
                    part,
                    scope,
                    contains: false,
                };
                match kind {
                    Kind::Declaration => declare(scopes, scope, text),
                    Kind::Interface(generic) => self.frames.push(inner(Part::Interface(generic))),
                    Kind::TypeDefinition => {
                        declare_type(scopes, scope, text);
                        self.frames.push(inner(Part::Type));
                    }
                    Kind::Entry => self.declare_entry(scope, index),
                    _ => {}
                }
                if let Part::Procedure(procedure) = part {
                    let file = &mut self.file;
                    let body = &mut file.procedures[procedure].body;
                    body.code(index, statement, label, kind, &mut file.scopes);
                }
            }
        }
    }

    /// Reads a statement after `CONTAINS`.
    fn contained(&mut self, index: usize) {
        let statement = &self.file.statements[index];
        let separate = statement.text.strip_prefix("moduleprocedure");
        if let Some(name) = separate.filter(|name| is_name(name)) {
            let header = Header {
                name,
                separate: true,
                ..Header::default()
            };
            // Its dummy arguments are declared in its interface.
            let scope = self.start_procedure(&header, index);
            self.file.scopes.all[scope].incomplete = true;
        } else if let Some(header) = Header::parse(statement) {
            self.start_procedure(&header, index);
        }
    }

    fn interface_member(&mut self, generic: &'a str, scope: ScopeId, index: usize) {
        let statement = &self.file.statements[index];
        let text = statement.text.as_str();
        let list = text.strip_prefix("module").unwrap_or(text);
        let specifics = if let Some(list) = list.strip_prefix("procedure") {
            list.trim_start_matches(':')
        } else if let Some(header) = Header::parse(statement) {
            let symbol = match (header.binding, self.module()) {
                (Some(label), _) => label,
                (None, Some(module)) if header.separate => format!("{module}::{}", header.name),
                (None, _) => self.file.options.link_name(header.name),
            };
            self.file.scopes.entity(scope, header.name).role = Role::Procedure(symbol);
            self.push(Part::InterfaceBody, None);
            header.name
        } else {
            return;
        };
        if !generic.is_empty() {
            let entity = self.file.scopes.entity(scope, generic);
            entity.specifics.extend(items(specifics));
        }
    }

    fn module(&self) -> Option<&'a str> {
        match self.frames.first()?.part {
            Part::Module(name) => Some(name),
            _ => None,
        }
    }

    fn push(&mut self, part: Part<'a>, parent: Option<ScopeId>) -> ScopeId {
        let scope = self.file.scopes.open(parent);
        self.frames.push(Frame {
            part,
            scope,
            contains: false,
        });
        scope
    }

    fn start_main(&mut self, name: &'a str, index: usize) {
        self.start(name, "MAIN__".to_owned(), index).is_main = true;
    }

    fn start_procedure(&mut self, header: &Header<'a>, index: usize) -> ScopeId {
        let host = self.innermost_procedure();
        let symbol = match host {
            Some(host) => format!("{}::{}", self.file.procedures[host].name, header.name),
            None => self.file.symbol(header, self.module()),
        };
        let host_scope = self.frames.last().map(|frame| frame.scope);
        let procedure = self.start(header.name, symbol.clone(), index);
        procedure.is_internal = host.is_some();
        procedure.is_function = header.is_function;
        procedure.is_inline = header.elemental || header.pure && header.is_function;
        let scope = procedure.scope;
        self.declare_header(header, symbol, host_scope.unwrap_or(scope), scope);
        scope
    }

    fn declare_entry(&mut self, scope: ScopeId, index: usize) {
        if let Some(header) = Header::of_entry(&self.file.statements[index]) {
            let symbol = self.file.symbol(&header, self.module());
            self.declare_header(&header, symbol, self.frames[0].scope, scope);
        }
    }

    fn declare_header(&mut self, header: &Header<'a>, symbol: String, host: ScopeId, own: ScopeId) {
        let scopes = &mut self.file.scopes;
        scopes.entity(host, header.name).role = Role::Procedure(symbol);
        // Inside a function with no `RESULT`, its name is a variable.
        if header.is_function && !header.has_result {
            scopes.entity(own, header.name).role = Role::NoProcedure;
        }
        for dummy in items(header.dummies) {
            scopes.entity(own, dummy).late = true;
        }
    }

    fn start(&mut self, name: &'a str, symbol: String, index: usize) -> &mut Procedure<'a> {
        let (module, position) = (self.module(), self.file.procedures.len());
        let parent = self.frames.last().map(|frame| frame.scope);
        let scope = self.push(Part::Procedure(position), parent);
        self.file.procedures.push(Procedure {
            name,
            module,
            symbol,
            is_main: false,
            is_internal: false,
            is_function: false,
            is_inline: false,
            scope,
            first: index,
            last: index,
            body: Body::new(scope),
        });
        &mut self.file.procedures[position]
    }

    fn end_declaration(&mut self, index: usize) {
        self.frames.pop();
        if let Some(Part::Procedure(procedure)) = self.frames.last().map(|frame| frame.part) {
            self.file.procedures[procedure].body.declaration(index);
        }
    }

    fn end(&mut self, index: usize) {
        let frame = self.frames.pop().expect("a unit is open");
        let Part::Procedure(procedure) = frame.part else {
            return;
        };
        let procedure = &mut self.file.procedures[procedure];
        procedure.last = index;
        if !frame.contains {
            procedure.body.finish(index);
        }
        procedure.body.end_label(&self.file.statements[index]);
        // Where the structure is in doubt, so is what it says about the directives.
        if procedure.body.refusal.is_some() {
            return;
        }
        for (index, mistake) in std::mem::take(&mut procedure.body.mistakes) {
            self.report(index, mistake);
        }
    }

    fn directive(&mut self, index: usize) {
        let statements = self.file.statements;
        if index < self.after_directive {
            return;
        }
        let (statement, (text, count)) =
            (&statements[index], directive::joined(&statements[index..]));
        self.after_directive = index + count;
        let directive = match directive::parse(&text) {
            Ok(directive) => directive,
            Err(mistake) => return self.report(index, mistake),
        };
        let scope = self.body().map(|body| body.scope());
        if let (Directive::Steering(steering), Some(frame)) = (&directive, self.frames.last())
            && let Some(name) = steering.operands().find(|it| {
                (self.file.scopes)
                    .is_compound(scope.unwrap_or(frame.scope), &it.to_ascii_lowercase())
            })
        {
            let message = format!("`{name}` is not an integer, real or logical");
            return self.report(
                index,
                (message, "name a scalar of one of those types".to_owned()),
            );
        }
        let place = match self.frames.last() {
            _ if statement.torn => "between the lines of one statement",
            Some(&Frame {
                part: Part::Procedure(procedure),
                contains: false,
                ..
            }) => return self.file.procedures[procedure].body.user(index, directive),
            Some(&Frame {
                part: Part::Module(name),
                contains: false,
                scope,
            }) if matches!(directive, Directive::Steering(Steering::Actuator { .. })) => {
                return self.module_actuator(name, scope, index, directive);
            }
            _ => "outside the executable part of any procedure",
        };
        let fix = "move it to where a `CALL` statement could stand".to_owned();
        self.report(index, (format!("this directive stands {place}"), fix));
    }

    fn module_actuator(&mut self, name: &'a str, scope: ScopeId, index: usize, it: Directive) {
        let (Directive::Steering(directive), modules) = (it, &mut self.file.steered_modules) else {
            return;
        };
        if modules.last().is_none_or(|module| module.last.is_some()) {
            let actuators = Vec::new();
            modules.push(OfModule {
                name,
                actuators,
                last: None,
            });
        }
        if let Some(module) = modules.last_mut() {
            module.actuators.push(Placed {
                directive,
                statement: index,
                scope,
                next: 0,
                is_deferred: true,
            });
        }
        if modules.len() > MOST_STEERED_MODULES {
            let message =
                format!("at most {MOST_STEERED_MODULES} modules of a file can declare actuators");
            self.report(
                index,
                (message, "move this directive into a procedure".to_owned()),
            );
        }
    }

    fn report(&mut self, index: usize, (message, fix): Mistake) {
        let (source, line) = (self.file.source, self.file.statements[index].first_line);
        self.file.diagnostics.push(Diagnostic {
            file: source.file_name(line),
            line: source.lines[line].number,
            message,
            fix,
        });
    }
}
