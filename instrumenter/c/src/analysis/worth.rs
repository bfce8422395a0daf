//! Which regions `--select auto` probes: those that can plausibly hold real time.
//!
//! A probe that is only counted still costs some twenty instructions, so a region should be long, or
//! run seldom. Neither is known before the program runs; these rules go by the shape of the code.

use pilothouse_plan::Fitness;

use super::{CallGraph, phases, seldom_run};
use crate::library::Known;
use crate::source::{Extent, Keyword, Kind};
use crate::syntax::Function;
use crate::syntax::body::{Call, ItemKind, Target};

/// A function with this many lines of code is substantial, if it can repeat or call anything.
const SUBSTANTIAL_LINES: usize = 100;
/// So is one with this many floating operands: a numerical kernel.
const SUBSTANTIAL_ARITHMETIC: usize = 100;
/// A loop with this many lines of code does real work, whatever they do.
const SUBSTANTIAL_LOOP_LINES: usize = 30;

/// How much a loop, call or function seems to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    /// A few assignments.
    #[default]
    Slight,
    /// A search, a short walk or a recursion, which adds up when a loop repeats it.
    Light,
    /// Enough to pay for a probe.
    Fair,
    /// Enough to make its callers worth a probe too.
    Heavy,
}

pub struct Worth<'w> {
    graph: &'w CallGraph<'w>,
    functions: Vec<Weight>,
    /// By function and item, for loops and calls.
    items: Vec<Vec<Weight>>,
    /// How many lines of code each function has.
    lines: Vec<usize>,
    /// A probe in such a function costs next to nothing, however little it does.
    runs_seldom: Vec<bool>,
    /// The phases of `main` that may take long, if only under a condition.
    may_delay: Vec<bool>,
}

/// The weight of what a loop or an arm holds.
#[derive(Clone, Copy, Default)]
struct Contents {
    loops: Weight,
    calls: Weight,
}

impl<'w> Worth<'w> {
    pub fn new(graph: &'w CallGraph<'w>) -> Self {
        let count = graph.file.functions.len();
        let mut worth = Self {
            graph,
            functions: vec![Weight::Slight; count],
            items: vec![Vec::new(); count],
            lines: vec![0; count],
            runs_seldom: seldom_run::functions(graph),
            may_delay: vec![false; count],
        };
        let is_phase = phases::functions(graph);
        for &function in &graph.callees_first {
            worth.weigh(function);
            worth.may_delay[function] = is_phase[function] && worth.may_take_long(function);
        }
        worth
    }

    fn may_take_long(&self, index: usize) -> bool {
        let graph = self.graph;
        let is_long = |function: usize| {
            let body = &graph.file.functions[function].body;
            let waits = |(item, call): (usize, &Call)| {
                graph.known(call, body.items[item].extent) == Some(Known::Long)
            };
            self.functions[function] >= Weight::Fair
                || self.may_delay[function]
                || body.calls().any(waits)
                || phases::watches_clock(graph, function)
        };
        let calls = graph.file.functions[index].body.calls();
        let mut callees = calls.filter_map(|(_, call)| graph.callee(index, call));
        callees.any(is_long) || phases::watches_clock(graph, index)
    }

    pub fn of_function(&self, index: usize) -> Fitness {
        let least = if self.runs_seldom[index] {
            Weight::Light
        } else {
            Weight::Fair
        };
        fitness(
            self.graph.is_main(index) || self.functions[index] >= least || self.may_delay[index],
        )
    }

    pub fn of_loop(&self, function: usize, item: usize) -> Fitness {
        let weight = self.items[function][item];
        if self.graph.is_main(function) {
            return fitness(weight >= Weight::Light);
        }
        // A loop that is nearly all of its function tells nothing that the function does not.
        let own = self.count_lines(self.graph.file.functions[function].body.items[item].extent);
        let rest = self.lines[function].saturating_sub(own);
        let is_a_part = rest > 4 && rest * 4 > own;
        fitness(weight == Weight::Heavy && self.functions[function] >= Weight::Fair && is_a_part)
    }

    pub fn of_call(&self, function: usize, call: &Call, extent: Extent) -> Fitness {
        let graph = self.graph;
        if graph.known(call, extent) == Some(Known::Long) {
            return fitness(call.depth <= 1 || self.is_one_of_several_to_mpi(function, call));
        }
        let is_library = graph
            .called_symbol(call)
            .is_some_and(|s| s.in_system_header);
        let names_more_time = || match (graph.callee(function, call), &call.target) {
            (Some(callee), _) => {
                self.functions[callee] == Weight::Light && !self.runs_seldom[callee]
            }
            (None, &Target::Function(name)) => {
                !is_library && !may_switch_region(&graph.source.name(name))
            }
            (None, _) => true,
        };
        fitness(self.graph.is_main(function) && call.depth == 0 && names_more_time())
    }

    /// The routine's wrapper has a probe anyway, but cannot tell which of the calls has waited.
    fn is_one_of_several_to_mpi(&self, function: usize, call: &Call) -> bool {
        let name = |call: &Call| match call.target {
            Target::Function(name) => Some(self.graph.source.text(name)),
            _ => None,
        };
        let calls = self.graph.file.functions[function].body.calls();
        name(call).is_some_and(|name| name.starts_with(b"MPI_"))
            && calls.filter(|it| name(it.1) == name(call)).nth(1).is_some()
    }

    fn weigh(&mut self, index: usize) {
        let function = &self.graph.file.functions[index];
        let items = &function.body.items;
        let mut weights = vec![Weight::Slight; items.len()];
        // The last is the function's own.
        let mut contents = vec![Contents::default(); items.len() + 1];
        // Backwards, so that each item has heard from all that it holds.
        for (at, item) in items.iter().enumerate().rev() {
            let mut own = contents[at];
            match &item.kind {
                ItemKind::Loop(_) => own.loops = self.loop_weight(function, item.extent, own),
                ItemKind::Call(call) => own.calls = self.call_weight(index, call, item.extent),
                // A call under a condition is often the rare, slow path of something quick.
                ItemKind::Arm { .. } => own.calls = own.calls.min(Weight::Light),
                _ => {}
            }
            weights[at] = own.loops;
            let outer = &mut contents[item.parent.unwrap_or(items.len())];
            outer.loops = outer.loops.max(own.loops);
            outer.calls = outer.calls.max(own.calls);
        }
        self.lines[index] = self.count_lines(function.braces);
        let Contents { loops, calls } = contents[items.len()];
        let mut weight = loops.max(calls);
        let can_take_long = (items.iter()).any(|it| {
            matches!(
                it.kind,
                ItemKind::Loop(_) | ItemKind::Call(_) | ItemKind::Label
            )
        });
        if self.lines[index] >= SUBSTANTIAL_LINES && can_take_long
            || function.body.floating.len() >= SUBSTANTIAL_ARITHMETIC
        {
            weight = weight.max(Weight::Fair);
        }
        if self.graph.is_recursive[index] {
            weight = weight.max(Weight::Light);
        }
        let declared = self.graph.declared(index);
        let is_forced = declared.is_some_and(|symbol| symbol.attribute("always_inline").is_some());
        if function.is_inline || is_forced {
            weight = weight.min(Weight::Light);
        }
        (self.functions[index], self.items[index]) = (weight, weights);
    }

    fn loop_weight(&self, function: &Function, extent: Extent, inside: Contents) -> Weight {
        let source = self.graph.source;
        let is_numerical = extent.holds_any(&function.body.floating);
        let is_parallel = !source.pragmas_before(extent.first).is_empty();
        let has = |wanted: &dyn Fn(Kind) -> bool| extent.tokens().any(|at| wanted(source.kind(at)));
        let head = self.counting_condition(extent);
        let sweeps_array = || {
            use Keyword::{Break, Goto, Return};
            head.is_some()
                && has(&|kind| kind == Kind::Mark(b'['))
                && !has(&|kind| matches!(kind, Kind::Keyword(Break | Goto | Return)))
        };
        let heaviest = inside.loops.max(inside.calls);
        let is_nest = inside.loops >= Weight::Light;
        if head.is_some_and(|condition| self.has_one_digit_bound(condition)) {
            heaviest
        } else if is_numerical || is_parallel || heaviest >= Weight::Fair {
            Weight::Heavy
        } else if head.is_some() && heaviest == Weight::Light
            || is_nest
            || sweeps_array()
            || self.count_lines(extent) >= SUBSTANTIAL_LOOP_LINES
        {
            Weight::Fair
        } else {
            Weight::Light
        }
    }

    /// The condition of a `for` that has all three parts and compares by size.
    fn counting_condition(&self, statement: Extent) -> Option<Extent> {
        let source = self.graph.source;
        let head = source.inside(statement.first + 1);
        let first = source.find(head.clone(), b";");
        let second = source.find(first + 1..head.end, b";");
        let compares = |at| matches!(source.text(at), b"<" | b"<=" | b">" | b">=");
        let is_whole = head.start < first && second + 1 < head.end;
        (source.is_keyword(statement.first, Keyword::For)
            && is_whole
            && source.outer(first + 1..second).any(compares))
        .then(|| Extent::new(first + 1, second - 1))
    }

    /// Whether it reads like `i < 3`.
    fn has_one_digit_bound(&self, condition: Extent) -> bool {
        let source = self.graph.source;
        let bound = source.unwrapped(Extent::new(condition.first + 2, condition.last));
        matches!(source.text(condition.first + 1), b"<" | b"<=")
            && bound.first == bound.last
            && matches!(source.text(bound.first), [b'1'..=b'9'])
    }

    fn call_weight(&self, caller: usize, call: &Call, extent: Extent) -> Weight {
        match self
            .graph
            .callee(caller, call)
            .map(|callee| self.functions[callee])
        {
            Some(Weight::Fair) => Weight::Light,
            Some(weight) => weight,
            None if self.graph.known(call, extent) == Some(Known::Long) => Weight::Fair,
            None => Weight::Slight,
        }
    }

    fn count_lines(&self, extent: Extent) -> usize {
        let line = |at| self.graph.source.place(at).line;
        let breaks = (extent.first..extent.last).filter(|&at| line(at) != line(at + 1));
        breaks.count() + 1
    }
}

/// Whether a function of another file sounds like `start_timer`. A probe around a call of that would
/// end the user's region as soon as it began.
fn may_switch_region(name: &str) -> bool {
    let name = name.to_lowercase();
    let words = [
        "timer", "region", "start", "stop", "begin", "end", "tic", "toc", "push", "pop",
    ];
    words
        .iter()
        .any(|word| name.starts_with(word) || name.ends_with(word))
}

fn fitness(is_worthwhile: bool) -> Fitness {
    if is_worthwhile {
        Fitness::Worthwhile
    } else {
        Fitness::Small
    }
}
