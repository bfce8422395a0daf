//! Finds the regions of a C file and writes their probes.
//!
//! The input is the compiler's preprocessed output, since raw C cannot be parsed. A probe never
//! changes what the program computes, adds no line, no warning, and no branch beside floating
//! arithmetic. Where that cannot be promised there is no probe, and the unit says why.
//!
//! | Module | Job |
//! |---|---|
//! | `source` | Tokens, line markers and brackets |
//! | `pragma`, `directive`, `library` | What pragmas and library functions mean for a probe |
//! | `syntax` | The functions, and the loops, branches, calls and jumps of each |
//! | `analysis` | Where a probe is safe, and where it is worth its cost |
//! | `probes` | The unit, and the text with its probes |

mod analysis;
mod directive;
mod library;
mod pragma;
mod probes;
mod source;
mod syntax;

use pilothouse_format::text::without_bom;
use pilothouse_plan::{Diagnostic, Edit, Planner};

use crate::analysis::CallGraph;
pub use crate::directive::EXPANDED;
use crate::probes::Canvas;
use crate::source::{Source, Stage, lex};

/// The compiler's `-E` output with the probes that `planner` asks for. The errors are mistakes in
/// the user's directives; what cannot be parsed is left as it is, and the planner is told.
pub fn instrument(preprocessed: &[u8], planner: &mut Planner) -> Result<Vec<u8>, Vec<Diagnostic>> {
    let Some(source) = read(preprocessed, planner) else {
        return Ok(preprocessed.to_vec());
    };
    let mut canvas = Canvas::preprocessed(&source);
    write_probes(&source, planner, &mut canvas)?;
    Ok(canvas.finish(prelude(preprocessed)))
}

/// Ends the result of [`instrument`] with its unit and the link to the runtime.
pub fn append_unit(text: &mut Vec<u8>, encoded_unit: &[u8]) {
    let epilogue = pilothouse_probe_kit::c_epilogue(encoded_unit);
    text.extend(format!("\n# 1 \"<built-in>\" 3\n{epilogue}\n").bytes());
}

/// Like [`instrument`], but puts the probes into `original`, the user's own text, as macros from
/// [`probes_header`]. Macros, comments and line numbers stay.
pub fn instrument_readable(
    preprocessed: &[u8],
    original: &[u8],
    planner: &mut Planner,
) -> Result<Vec<u8>, Vec<Diagnostic>> {
    let source = fits(original, planner).then(|| read(preprocessed, planner));
    let Some(source) = source.flatten() else {
        return Ok(original.to_vec());
    };
    // The header switches the copy's OpenMP probes off where the compiler ignores the directives.
    planner.has_openmp = true;
    let original = &without_lone_returns(original);
    let mut canvas = Canvas::original(&source, original);
    write_probes(&source, planner, &mut canvas)?;
    let start = original.len() - without_bom(original).len();
    let end = line_ending(original);
    let include = format!("#include <pilothouse_probes.h>{end}#line 1{end}");
    Ok(canvas.finish(Edit::insert(start, include)))
}

/// The text of `pilothouse_probes.h`.
pub fn probes_header() -> String {
    probes::header()
}

/// Ends the result of [`instrument_readable`] with its unit and the link to the runtime.
pub fn append_unit_readable(text: &mut Vec<u8>, encoded_unit: &[u8]) {
    let epilogue = pilothouse_probe_kit::c_epilogue(encoded_unit);
    let end = line_ending(text);
    // The first line break may only end a last line, or one that a backslash continues.
    let comment = "/* Pilothouse: this file's regions and graphs, and the link to the runtime. */";
    text.extend(format!("{end}{end}{comment}{end}__extension__ {epilogue}{end}").bytes());
}

/// Compilers end a line at a carriage return on its own, too.
fn without_lone_returns(text: &[u8]) -> Vec<u8> {
    let byte = |at: usize| match text[at..] {
        [b'\r', b'\n', ..] => b'\r',
        [b'\r', ..] => b'\n',
        _ => text[at],
    };
    (0..text.len()).map(byte).collect()
}

fn line_ending(text: &[u8]) -> &'static str {
    match text.split_inclusive(|&byte| byte == b'\n').next() {
        Some([.., b'\r', b'\n']) => "\r\n",
        _ => "\n",
    }
}

fn fits(text: &[u8], planner: &mut Planner) -> bool {
    let fits = u32::try_from(text.len()).is_ok();
    if !fits {
        planner.give_up("it is larger than 4 GiB".to_owned());
    }
    fits
}

fn read<'a>(preprocessed: &'a [u8], planner: &mut Planner) -> Option<Source<'a>> {
    let source = fits(preprocessed, planner).then(|| lex(preprocessed, Stage::Preprocessed))?;
    if let Some(place) = source.unmatched {
        planner.give_up(format!("a bracket on line {} has no partner", place.line));
        return None;
    }
    Some(source)
}

fn write_probes(
    source: &Source,
    planner: &mut Planner,
    canvas: &mut Canvas,
) -> Result<(), Vec<Diagnostic>> {
    let pragmas = pragma::classify(source);
    let file = syntax::read(source, &pragmas);
    let graph = CallGraph::new(source, &file);
    let verdicts = analysis::judge(&graph, &pragmas)?;
    probes::write(&graph, &pragmas, &verdicts, planner, canvas);
    probes::write_steering(source, &file, &pragmas, canvas);
    Ok(())
}

/// Inserts the probes' declarations after the opening line markers, which name the file and its
/// folder. They stand on line 0, which debuggers and coverage tools take for no line at all, and
/// count as a system header, which raises no warnings.
fn prelude(preprocessed: &[u8]) -> Edit {
    let mut lines = preprocessed.split_inclusive(|&byte| byte == b'\n');
    let first = lines.next().unwrap_or_default();
    let is_marker = matches!(first, [b'#', b' ', b'0'..=b'9', .., b'\n']);
    let quotes = first.iter().position(|&byte| byte == b'"');
    let quotes = quotes.zip(first.iter().rposition(|&byte| byte == b'"'));
    let Some((open, close)) = quotes.filter(|_| is_marker) else {
        return Edit::insert(0, format!("{}\n# 1\n", probes::prelude()));
    };
    let folder = lines
        .next()
        .filter(|line| line.starts_with(b"# ") && line.ends_with(b"//\"\n"));
    let at = first.len() + folder.map_or(0, <[u8]>::len);
    let (name, prelude) = (&first[open..=close], probes::prelude());
    Edit::insert(
        at,
        [b"# 0 ", name, b" 3\n", prelude.as_bytes(), b"\n", first].concat(),
    )
}
