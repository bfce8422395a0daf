//! Units as object files and runs store them: one frame each, around a FlatBuffers table.

use flatbuffers::{FlatBufferBuilder, WIPOffset};

use crate::damage::{Damage, Fault};
use crate::descriptor::{
    Descriptor, Field, Layout, Shape, Type, bounds_for, build_strings, owned, owned_strings,
};
use crate::frame::{self, HEADER_BYTES, Header, KindId};
use crate::key::RegionKey;
use crate::schema::unit::{self as schema, Kind};
use crate::unit::{
    Alias, Callee, Construct, ConstructKind, Jump, Language, Probe, Procedure, SourceFile, Span,
    Unit,
};

/// The ELF section in which the linker gathers the units of a binary.
pub const SECTION_NAME: &str = "pilothouse_units";

impl Unit {
    /// A frame whose length is a multiple of 8, and whose first word is not zero.
    pub fn encode(&self) -> Vec<u8> {
        let builder = &mut FlatBufferBuilder::new();
        let mut files = Vec::new();
        for file in &self.files {
            let path = Some(builder.create_string(&file.path));
            let args = schema::SourceFileArgs {
                path,
                hash: file.hash,
            };
            files.push(schema::SourceFile::create(builder, &args));
        }
        let procedures: Vec<_> = self
            .procedures
            .iter()
            .map(|procedure| build_procedure(builder, procedure))
            .collect();
        let mut aliases = Vec::new();
        for alias in &self.aliases {
            let symbol = Some(builder.create_string(&alias.symbol));
            let targets = build_strings(builder, &alias.targets);
            aliases.push(schema::Alias::create(
                builder,
                &schema::AliasArgs { symbol, targets },
            ));
        }
        let args = schema::UnitArgs {
            aliases: Some(builder.create_vector(&aliases)),
            language: match self.language {
                Language::C => schema::Language::C,
                Language::Fortran => schema::Language::Fortran,
            },
            directory: Some(builder.create_string(&self.directory)),
            files: Some(builder.create_vector(&files)),
            procedures: Some(builder.create_vector(&procedures)),
            unprobed: self
                .unprobed
                .as_ref()
                .map(|reason| builder.create_string(reason)),
        };
        let root = schema::Unit::create(builder, &args);
        builder.finish_minimal(root);
        let header = Header {
            kind: KindId::UNIT,
            rows: 1,
            ..Header::default()
        };
        frame::wrap(header, builder.finished_data())
    }

    /// The intact units of a section, and what was not intact. Every index in them is in range.
    pub fn decode_section(section: &[u8]) -> (Vec<Unit>, Vec<Damage>) {
        let (frames, mut damage) = split(section);
        let mut units = Vec::new();
        for (offset, header) in frames {
            let stored = &section[offset + HEADER_BYTES..][..header.payload_bytes as usize];
            match header.expand(stored).and_then(|payload| decode(&payload)) {
                Ok(unit) => units.push(unit),
                Err(fault) => damage.push(damaged(offset, header.frame_bytes() as usize, fault)),
            }
        }
        (units, damage)
    }
}

/// The offset and header of each intact frame in a section, and what lies between them.
pub(crate) fn split(section: &[u8]) -> (Vec<(usize, Header)>, Vec<Damage>) {
    let (mut frames, mut damage) = (Vec::new(), Vec::new());
    let mut offset = 0;
    while let Some(padding) = section[offset..].iter().position(|&byte| byte != 0) {
        offset += padding;
        let rest = &section[offset..];
        let intact = |header: Header| header.verify(&rest[HEADER_BYTES..]).map(|_| header);
        offset += match Header::parse(rest).and_then(intact) {
            Ok(header) => {
                if header.kind == KindId::UNIT {
                    frames.push((offset, header));
                }
                header.frame_bytes() as usize
            }
            Err(fault) => {
                let bytes = frame::find_header(&rest[1..]).map_or(rest.len(), |at| at + 1);
                damage.push(damaged(offset, bytes, fault));
                bytes
            }
        };
    }
    (frames, damage)
}

fn damaged(offset: usize, bytes: usize, fault: Fault) -> Damage {
    let file = format!("section {SECTION_NAME}");
    Damage {
        file,
        offset: offset as u64,
        bytes: bytes as u64,
        fault,
        content: None,
    }
}

fn build_probe<'a>(
    builder: &mut FlatBufferBuilder<'a>,
    probe: &Probe,
) -> (schema::Probe, Option<u64>, Option<WIPOffset<&'a str>>) {
    match probe {
        Probe::None => (schema::Probe::None, None, None),
        Probe::Probed(key) => (schema::Probe::Probed, Some(key.0), None),
        Probe::TooSmall => (schema::Probe::TooSmall, None, None),
        Probe::Excluded => (schema::Probe::Excluded, None, None),
        Probe::Unsafe(why) => (
            schema::Probe::Unsafe,
            None,
            Some(builder.create_string(why)),
        ),
        Probe::Rejected(why) => (
            schema::Probe::Rejected,
            None,
            Some(builder.create_string(why)),
        ),
    }
}

fn build_procedure<'a>(
    builder: &mut FlatBufferBuilder<'a>,
    procedure: &Procedure,
) -> WIPOffset<schema::Procedure<'a>> {
    let constructs: Vec<_> = procedure
        .constructs
        .iter()
        .map(|construct| build_construct(builder, construct))
        .collect();
    let (probe, key, reason) = build_probe(builder, &procedure.probe);
    let args = schema::ProcedureArgs {
        name: Some(builder.create_string(&procedure.name)),
        module: procedure
            .module
            .as_ref()
            .map(|module| builder.create_string(module)),
        symbol: Some(builder.create_string(&procedure.symbol)),
        local: procedure.local,
        file: procedure.span.file,
        line: procedure.span.line,
        end_line: procedure.span.end_line,
        probe,
        key,
        reason,
        constructs: Some(builder.create_vector(&constructs)),
    };
    schema::Procedure::create(builder, &args)
}

fn build_construct<'a>(
    builder: &mut FlatBufferBuilder<'a>,
    construct: &Construct,
) -> WIPOffset<schema::Construct<'a>> {
    let (probe, key, reason) = build_probe(builder, &construct.probe);
    let mut args = schema::ConstructArgs {
        name: Some(builder.create_string(&construct.name)),
        parent: construct.parent,
        file: construct.span.file,
        line: construct.span.line,
        end_line: construct.span.end_line,
        probe,
        key,
        reason,
        ..Default::default()
    };
    args.kind = match &construct.kind {
        ConstructKind::Loop => Kind::Loop,
        ConstructKind::Branch => Kind::Branch,
        ConstructKind::Arm {
            default,
            falls_through,
        } => {
            (args.is_default, args.falls_through) = (*default, *falls_through);
            Kind::Arm
        }
        ConstructKind::Call(callee) => {
            args.targets = build_strings(builder, &callee.symbols);
            args.indirect = callee.indirect;
            Kind::Call
        }
        ConstructKind::User => Kind::User,
        ConstructKind::OpenMp => Kind::OpenMp,
        ConstructKind::Label => Kind::Label,
        ConstructKind::Jump(Jump::Return) => Kind::Return,
        ConstructKind::Jump(Jump::Break(target)) => {
            args.target = Some(*target);
            Kind::Break
        }
        ConstructKind::Jump(Jump::Continue(target)) => {
            args.target = Some(*target);
            Kind::Continue
        }
        ConstructKind::Jump(Jump::Goto(labels)) => {
            args.targets = build_strings(builder, labels);
            Kind::Goto
        }
    };
    schema::Construct::create(builder, &args)
}

/// The unit in the payload of a frame.
pub(crate) fn decode(payload: &[u8]) -> Result<Unit, Fault> {
    let options = bounds_for(payload);
    let root = schema::root_as_unit_with_opts(&options, payload).map_err(|_| Fault::Malformed)?;
    let file = |file: schema::SourceFile| SourceFile {
        path: owned(file.path()),
        hash: file.hash(),
    };
    let alias = |alias: schema::Alias| Alias {
        symbol: owned(alias.symbol()),
        targets: owned_strings(alias.targets()),
    };
    let unit = Unit {
        aliases: root.aliases().into_iter().flatten().map(alias).collect(),
        language: match root.language() {
            schema::Language::Fortran => Language::Fortran,
            _ => Language::C,
        },
        directory: owned(root.directory()),
        files: root.files().into_iter().flatten().map(file).collect(),
        procedures: root
            .procedures()
            .into_iter()
            .flatten()
            .map(read_procedure)
            .collect(),
        unprobed: root.unprobed().map(str::to_owned),
    };
    let consistent = unit
        .procedures
        .iter()
        .all(|procedure| in_range(procedure, unit.files.len()));
    consistent.then_some(unit).ok_or(Fault::Malformed)
}

fn in_range(procedure: &Procedure, files: usize) -> bool {
    let constructs = &procedure.constructs;
    (procedure.span.file as usize) < files
        && constructs.iter().enumerate().all(|(index, construct)| {
            let target = match construct.kind {
                ConstructKind::Jump(Jump::Break(target) | Jump::Continue(target)) => target,
                _ => 0,
            };
            (construct.span.file as usize) < files
                && construct
                    .parent
                    .is_none_or(|parent| (parent as usize) < index)
                && (target as usize) < constructs.len()
        })
}

fn read_probe(probe: schema::Probe, key: Option<u64>, reason: Option<&str>) -> Probe {
    match probe {
        schema::Probe::Probed => Probe::Probed(RegionKey(key.unwrap_or_default())),
        schema::Probe::TooSmall => Probe::TooSmall,
        schema::Probe::Excluded => Probe::Excluded,
        schema::Probe::Unsafe => Probe::Unsafe(owned(reason)),
        schema::Probe::Rejected => Probe::Rejected(owned(reason)),
        _ => Probe::None,
    }
}

fn read_procedure(table: schema::Procedure) -> Procedure {
    Procedure {
        name: owned(table.name()),
        module: table.module().map(str::to_owned),
        symbol: owned(table.symbol()),
        local: table.local(),
        span: Span {
            file: table.file(),
            line: table.line(),
            end_line: table.end_line(),
        },
        probe: read_probe(table.probe(), table.key(), table.reason()),
        constructs: table
            .constructs()
            .into_iter()
            .flatten()
            .map(read_construct)
            .collect(),
    }
}

fn read_construct(table: schema::Construct) -> Construct {
    let target = table.target().unwrap_or_default();
    let kind = match table.kind() {
        Kind::Loop => ConstructKind::Loop,
        Kind::Branch => ConstructKind::Branch,
        Kind::Arm => ConstructKind::Arm {
            default: table.is_default(),
            falls_through: table.falls_through(),
        },
        Kind::Call => ConstructKind::Call(Callee {
            symbols: owned_strings(table.targets()),
            indirect: table.indirect(),
        }),
        Kind::OpenMp => ConstructKind::OpenMp,
        Kind::Label => ConstructKind::Label,
        Kind::Return => ConstructKind::Jump(Jump::Return),
        Kind::Break => ConstructKind::Jump(Jump::Break(target)),
        Kind::Continue => ConstructKind::Jump(Jump::Continue(target)),
        Kind::Goto => ConstructKind::Jump(Jump::Goto(owned_strings(table.targets()))),
        // A kind from a later version is still a named region that holds others.
        _ => ConstructKind::User,
    };
    Construct {
        kind,
        name: owned(table.name()),
        parent: table.parent(),
        span: Span {
            file: table.file(),
            line: table.line(),
            end_line: table.end_line(),
        },
        probe: read_probe(table.probe(), table.key(), table.reason()),
    }
}

/// The tables of `unit.fbs`, field by field in the order of their slots.
pub(crate) fn descriptors() -> [Descriptor; 5] {
    let text = |name| Field::new(name, Type::Text);
    let flag = |name| Field::new(name, Type::Bool);
    let number = |name| Field::new(name, Type::U32);
    let optional = |field: Field| field.shaped(Shape::Optional);
    let word = |name, labels: &str| Field {
        labels: labels.split(' ').map(str::to_owned).collect(),
        ..Field::new(name, Type::U8)
    };
    let tables = |name, nested: &str| Field {
        nested: nested.to_owned(),
        ..Field::new(name, Type::Table).shaped(Shape::List)
    };
    let span_and_probe = [
        number("file"),
        number("line"),
        number("end_line"),
        word("probe", "none probed too_small excluded unsafe rejected"),
        optional(Field::new("key", Type::Hash)),
        optional(text("reason")),
    ];
    let unit = vec![
        word("language", "c fortran"),
        text("directory"),
        tables("files", "source_file"),
        tables("procedures", "procedure"),
        optional(text("unprobed")),
        tables("aliases", "alias"),
    ];
    let alias = vec![text("symbol"), text("targets").shaped(Shape::List)];
    let file = vec![text("path"), Field::new("hash", Type::Hash)];
    let procedure = [
        &[
            text("name"),
            optional(text("module")),
            text("symbol"),
            flag("local"),
        ][..],
        &span_and_probe,
        &[tables("constructs", "construct")],
    ];
    let kinds = "loop branch arm call user label return break continue goto openmp";
    let construct = [
        &[
            word("kind", kinds),
            text("name"),
            optional(number("parent")),
        ][..],
        &span_and_probe,
        &[
            text("targets").shaped(Shape::List),
            optional(number("target")),
        ],
        &["indirect", "is_default", "falls_through"].map(flag),
    ];
    let table = |name, about, fields| Descriptor::new(name, about, Layout::Table, fields);
    [
        Descriptor {
            id: KindId::UNIT,
            ..table("unit", "One compiled file.", unit)
        },
        table("alias", "What a Fortran name stands for.", alias),
        table("source_file", "A file that positions refer to.", file),
        table(
            "procedure",
            "A procedure that a unit defines.",
            procedure.concat(),
        ),
        table(
            "construct",
            "A node of a procedure's region graph.",
            construct.concat(),
        ),
    ]
}
