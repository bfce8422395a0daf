//! The top of the page: the run in a few figures, and how far they can be trusted.

use std::collections::BTreeSet;

use maud::{Markup, html};
use pilothouse_analysis::caveats::{overhead_in_words, why_empty};
use pilothouse_analysis::quantities::{count, counted, percent, seconds};

use crate::Report;
use crate::widgets::{absence, capitalised, sentence, tile};

pub fn render(report: &Report) -> Markup {
    let (profile, analysis) = (report.profile, report.analysis);
    let (run, processes) = (&profile.run, &profile.processes);
    let hosts = BTreeSet::from_iter(processes.iter().map(|process| &process.host));
    let threads = counted(profile.threads.len() as u64, "thread");
    let mut facts = Vec::from_iter((!run.mode.is_empty()).then(|| format!("{} mode", run.mode)));
    facts.extend((profile.size.events > 0).then(|| counted(profile.size.events, "event")));
    facts.extend((!run.host.is_empty()).then(|| format!("started on {}", run.host)));
    facts.extend(run.parameters.iter().cloned());
    let failure = profile.status.filter(|&status| status != 0);
    facts.extend(failure.map(|status| format!("exit status {status}")));
    let probes = match profile.overhead.share {
        0.0 => String::new(),
        _ => format!("probes added {}", overhead_in_words(profile)),
    };
    html! {
        p.faint { (facts.join(" · ")) }
        @for (problem, details) in report.problems {
            div.warning {
                strong { (sentence(&capitalised(problem))) }
                @for detail in details { div { (sentence(detail)) } }
            }
        }
        div.tiles {
            (tile("Run time", &seconds(profile.wall_s), &probes))
            (tile("Processes", &count(processes.len() as u64),
                  &format!("{threads} on {}", counted(hosts.len() as u64, "host"))))
            @if analysis.efficiency.parallel > 0.0 && analysis.run.processors > 1 {
                (tile("Parallel efficiency", &percent(analysis.efficiency.parallel),
                      &format!("of {}", counted(analysis.run.processors as u64, "processor"))))
            }
            @if let Some(worst) = analysis.findings.first() {
                (tile("Largest finding", &percent(worst.severity), &worst.title))
            }
        }
        @if profile.regions.is_empty() { (absence(why_empty(profile))) }
    }
}
