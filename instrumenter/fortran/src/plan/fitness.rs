//! What `--select auto` takes: the regions that can plausibly hold real time.

use std::collections::{HashMap, HashSet};
use std::iter::successors;

use super::calls::{Calls, Site};
use crate::parse::body::{BlockId, Form, Step, What};
use crate::parse::file::{File, Procedure};
use crate::parse::intrinsic;
use crate::parse::kind::{Action, Shape, Verb};
use crate::parse::reference::references;
use crate::parse::scope::{Entity, Role};
use crate::parse::syntax::{items, name};

/// Weights count statements. This much is worth a probe.
const SUBSTANTIAL: u32 = 20;
const CALL: u32 = 10;
/// Output in a branch is mostly an error message.
const RARE_OUTPUT: u32 = 3;
/// The most trips of a loop that is as quick as straight code.
const FEW_TRIPS: i64 = 16;
/// How many calls below the main program a phase may be.
const PHASE_LEVELS: usize = 4;
/// The beginnings of the names of routines that may block, so that their caller takes real time.
const BLOCKING: &str = "sleep usleep nanosleep c_sleep c_usleep mpi_send mpi_ssend mpi_recv mpi_wait \
    mpi_probe mpi_barrier mpi_bcast mpi_reduce mpi_all mpi_gather mpi_scatter mpi_scan mpi_win_fence";

/// Of a procedure's body, or of a block.
#[derive(Clone, Copy, Default)]
struct Work {
    /// Of the statements that run once.
    weight: u32,
    /// How deep the loops whose length is unknown nest in it, counting its own.
    loops: u32,
    /// It holds a whole-array operation, or input or output.
    bulk: bool,
    /// The most heavy loops and calls that run one after the other, and as many in the current arm.
    pieces: u32,
    arm_pieces: u32,
}

pub struct Judge {
    pub is_procedure_worthwhile: bool,
    /// For each block, whether it is a loop that is worth a probe of its own.
    loops: Vec<bool>,
    has_several_pieces: bool,
    /// The steps whose calls are worth a probe.
    pub calls: HashSet<usize>,
}

pub fn of_file(file: &File, calls: &[Calls]) -> Vec<Judge> {
    let procedures = file.procedures.iter().zip(calls);
    let mut judges: Vec<_> = (procedures.clone())
        .map(|(procedure, calls)| Judge::new(file, procedure, calls))
        .collect();
    take_phases(file, calls, &mut judges);
    let judged = file.procedures.iter().zip(&judges);
    let small = judged.filter(|(_, judge)| !judge.is_procedure_worthwhile);
    let small: HashSet<_> = small.map(|(procedure, _)| &procedure.symbol).collect();
    for (judge, (procedure, calls)) in judges.iter_mut().zip(procedures) {
        let body = &procedure.body;
        let phases = body.actions().filter(|&(step, action)| {
            let symbols = calls.steps[step].own.last().map(|c| &c.callee.symbols[..]);
            let is_small = matches!(symbols, Some([symbol]) if small.contains(symbol));
            // A lone string is a message, or the name of a timer that a probe would stop.
            let is_phase = matches!(action.verb, Verb::Call(_)) && action.operands != "(')";
            procedure.is_main && is_phase && !is_small && body.loop_depth(step) <= 1
        });
        judge.calls.extend(phases.map(|(step, _)| step));
    }
    judges
}

/// Takes the small procedures that decide who is late: those that run at most once in each round of a
/// loop of the main program, and call something that is worth a probe.
fn take_phases(file: &File, calls: &[Calls], judges: &mut [Judge]) {
    let symbols = file.procedures.iter().map(|procedure| &procedure.symbol);
    let numbers: HashMap<_, _> = symbols.zip(0..).collect();
    // For each procedure: its callers, and the loops around each call.
    let mut callers = vec![Vec::new(); judges.len()];
    for (caller, (procedure, calls)) in file.procedures.iter().zip(calls).enumerate() {
        for (step, calls) in calls.steps.iter().enumerate() {
            let symbols = calls.own.iter().flat_map(|call| &call.callee.symbols);
            for &callee in symbols.filter_map(|symbol| numbers.get(symbol)) {
                let sites: &mut Vec<_> = &mut callers[callee];
                sites.push((caller, procedure.body.loop_depth(step)));
            }
        }
    }
    let mut is_phase = vec![false; judges.len()];
    for _ in 0..PHASE_LEVELS {
        let is_once = |&(caller, loops): &(usize, _)| match file.procedures[caller].is_main {
            true => loops <= 1,
            false => loops == 0 && is_phase[caller],
        };
        let all_once = |sites: &Vec<_>| !sites.is_empty() && sites.iter().all(is_once);
        is_phase = callers.iter().map(all_once).collect();
    }
    for _ in 0..PHASE_LEVELS {
        for (callee, sites) in callers.iter().enumerate() {
            for &(caller, _) in sites.iter().filter(|site| is_phase[site.0]) {
                judges[caller].is_procedure_worthwhile |= judges[callee].is_procedure_worthwhile;
            }
        }
    }
}

impl Judge {
    fn new<'a>(file: &File<'a>, procedure: &Procedure<'a>, calls: &Calls) -> Self {
        let body = &procedure.body;
        let mut loops = vec![false; body.blocks.len()];
        let (mut work, mut outer) = (Work::default(), Vec::new());
        let jumps_make_loops = !is_scalar_function(file, procedure, calls);
        let mut blocking = HashMap::<_, Vec<_>>::new();
        for (index, (step, calls)) in body.steps.iter().zip(&calls.steps).enumerate() {
            let called = calls.own.iter().filter(|call| call.site == Site::Statement);
            let called = called.count() as u32;
            work.arm_pieces += called;
            match &step.what {
                What::Action(action) => {
                    let is_rare = action.guard.is_some() || !outer.is_empty();
                    let does_output = action.verb == Verb::InputOutput;
                    work.weight += match action.verb {
                        Verb::Continue => 0,
                        Verb::InputOutput => RARE_OUTPUT,
                        Verb::Call(_) if called > 0 => CALL,
                        _ => 1,
                    };
                    work.bulk |= does_output && !is_rare || is_array_operation(file, step, action);
                    let names = calls.own.iter().map(|call| call.name);
                    if let Some(name) = names.chain(subroutine_of(action)).find(|it| may_block(it))
                    {
                        blocking.entry(name).or_default().push(index);
                    }
                    let mut targets = action.targets().filter_map(|label| body.step_of(label));
                    let repeats = jumps_make_loops && targets.any(|step| step < index);
                    work.loops = work.loops.max(repeats.into());
                }
                What::Open(..) => outer.push(std::mem::take(&mut work)),
                What::Arm { .. } => work.end_arm(),
                _ => {}
            }
            for id in body.ending_at(index) {
                let block = &body.blocks[id];
                work.end_arm();
                let mut inner = std::mem::replace(&mut work, outer.pop().unwrap_or_default());
                if let Form::Loop { control, .. } = block.form {
                    let is_long = !has_few_trips(control);
                    let is_rich = inner.loops > 0 || inner.bulk || inner.weight >= CALL;
                    loops[id] = is_long && is_rich || inner.loops > 0 || block.parallel.is_some();
                    inner.loops += u32::from(is_long);
                    inner.pieces = u32::from(loops[id]);
                }
                inner.bulk |= matches!(block.form, Form::Construct(Shape::Where | Shape::Forall));
                work.weight += inner.weight + 1;
                work.loops = work.loops.max(inner.loops);
                work.bulk |= inner.bulk || block.parallel.is_some();
                work.arm_pieces += inner.pieces;
            }
        }
        work.end_arm();
        let is_procedure_worthwhile = match procedure.is_inline {
            true => work.loops > 0 || work.weight >= 2 * SUBSTANTIAL,
            false => work.loops > 0 || work.bulk || work.weight >= SUBSTANTIAL,
        };
        let blocks = !blocking.is_empty();
        for (name, steps) in &mut blocking {
            // MPI's wrappers have probes anyway, but cannot tell which of several calls has waited.
            if !name.starts_with("mpi_") || steps.len() == 1 {
                steps.retain(|&step| body.loop_depth(step) <= 1);
            }
        }
        Self {
            is_procedure_worthwhile: is_procedure_worthwhile || blocks || procedure.is_main,
            loops,
            has_several_pieces: work.pieces > 1 || procedure.is_main,
            calls: blocking.into_values().flatten().collect(),
        }
    }

    /// A loop that is all that its procedure does says nothing that the procedure does not.
    pub fn is_loop_worthwhile(&self, id: BlockId) -> bool {
        self.loops[id] && self.has_several_pieces
    }
}

impl Work {
    fn end_arm(&mut self) {
        self.pieces = self.pieces.max(std::mem::take(&mut self.arm_pieces));
    }
}

/// One that sees no array and calls nothing. If it jumps back, that is to try again a few times,
/// as a random number generator does.
fn is_scalar_function(file: &File, procedure: &Procedure, calls: &Calls) -> bool {
    let scope = |id: usize| &file.scopes.all[id];
    let mut visible = successors(Some(scope(procedure.scope)), |it| it.parent.map(scope));
    let is_array = |entity: &Entity| matches!(entity.role, Role::Array { .. });
    procedure.is_function
        && visible.all(|it| it.uses.is_empty() && !it.names.values().any(is_array))
        && calls.steps.iter().all(|it| it.own.is_empty())
        && (procedure.body.actions()).all(|(_, action)| subroutine_of(action).is_none())
}

/// An intrinsic one too, which is among no step's calls.
fn subroutine_of<'a>(action: &Action<'a>) -> Option<&'a str> {
    match action.verb {
        Verb::Call(name) => Some(name),
        _ => None,
    }
}

fn may_block(name: &str) -> bool {
    (BLOCKING.split_whitespace()).any(|start| name.starts_with(start))
}

fn has_few_trips(control: &str) -> bool {
    let range = control.split_once('=').map_or("", |(_, range)| range);
    let mut bounds = items(range).map(str::parse::<i32>);
    matches!((bounds.next(), bounds.next()),
        (Some(Ok(from)), Some(Ok(to))) if (i64::from(to) - i64::from(from)).abs() < FEW_TRIPS)
}

fn is_array_operation<'a>(file: &File<'a>, step: &Step, action: &Action<'a>) -> bool {
    let Verb::Assign { target, value } = action.verb else {
        return action.verb == Verb::Masked;
    };
    let Some((variable, rest)) = name(target) else {
        return false;
    };
    let is_section = rest.contains(':');
    let fills_array = match file.scopes.declared(step.scope, variable).map(|e| &e.role) {
        Some(Role::Array { tiny }) => !tiny && (rest.is_empty() || is_section),
        Some(_) => is_section && rest.starts_with('%'),
        None => is_section,
    };
    let is_tiny = |word| {
        let entity = file.scopes.declared(step.scope, word);
        entity.is_some_and(|entity| entity.role == Role::Array { tiny: true })
    };
    let reduces = || {
        let mut words = value.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let mut found = references(value).into_iter();
        found.any(|reference| intrinsic::is_array_operation(reference.name)) && !words.any(is_tiny)
    };
    fills_array || reduces()
}
