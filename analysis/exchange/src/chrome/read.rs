//! What each kind of event becomes.

use std::collections::BTreeMap;

use pilothouse_analysis::quantities::counted;
use pilothouse_format::facts::fnv;
use pilothouse_format::text::utf8_or_latin1;
use serde::Deserialize;
use serde_json::Value;

use super::objects;
use crate::import::Input;
use crate::model::{Nanos, Step};
use crate::sink::loose::{Envelope, Loose};
use crate::sink::{Sink, Skipped};
use crate::{Error, names};

/// Tools disagree on which of these are numbers and which are strings.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    ph: Value,
    name: Value,
    cat: Value,
    ts: Value,
    dur: Value,
    pid: Value,
    tid: Value,
    id: Value,
    id2: Value,
    bind_id: Value,
    flow_in: Value,
    flow_out: Value,
    args: Value,
}

pub fn recognises(head: &[u8]) -> bool {
    let mut marks = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        [marks.next(), marks.next()],
        [Some(b'['), Some(b'{' | b']') | None] | [Some(b'{'), Some(b'"' | b'}') | None]
    )
}

pub fn read(input: &mut Input, sink: &mut Sink) -> Result<(), Error> {
    let first_line = input
        .head
        .trim_ascii_start()
        .split(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default();
    let first_event = serde_json::Deserializer::from_slice(first_line)
        .into_iter::<Value>()
        .next();
    let are_bare =
        first_event.is_some_and(|event| event.is_ok_and(|event| event["ph"].is_string()));
    let mut reader = Reader {
        sink,
        loose: Loose::new(input.sorter()),
        unused: BTreeMap::new(),
    };
    let mut skipped = Skipped::default();
    let ending = objects::split(&mut input.bytes, are_bare, |line, bytes| {
        let parse = |bytes| {
            serde_json::from_slice(bytes).or_else(|_| serde_json::from_str(&utf8_or_latin1(bytes)))
        };
        let outcome = match bytes.map(parse) {
            Some(Ok(event)) => reader.event(&event),
            Some(Err(_)) => Err("it is not valid JSON"),
            None => Err("it is longer than 16 MB"),
        };
        if let Err(why) = outcome {
            skipped.add(|| format!("on line {line}: {why}"));
        }
    });
    let Reader { loose, unused, .. } = reader;
    if sink.is_empty() {
        return Err(Error::content(
            input.path,
            match skipped.first {
                Some(first) => format!("none of its events can be used; the first is {first}"),
                None if !ending.is_whole => format!(
                    "it is cut off on line {}, before the end of its first event",
                    ending.line
                ),
                None if ending.has_events => "it has no events of the kinds B, E, X, i or C".into(),
                None => "it is JSON, but has no list `traceEvents`".into(),
            },
        ));
    }
    if !ending.is_whole {
        sink.cut_short(&format!("on line {}", ending.line));
    }
    skipped.tell(sink, "event");
    sink.remarks.extend(
        unused
            .iter()
            .map(|(phase, &count)| format!("{} of the kind `{phase}`", counted(count, "event"))),
    );
    loose.finish(sink).map_err(Error::writing(input.scratch))
}

struct Reader<'a> {
    sink: &'a mut Sink,
    loose: Loose,
    unused: BTreeMap<char, u64>,
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn number(value: &Value) -> Option<f64> {
    value
        .as_f64()
        .or_else(|| value.as_str()?.trim().parse().ok())
        .filter(|number| number.is_finite())
}

/// Of microseconds. Those since 1970 leave a double no room for nanoseconds, so the parts go apart.
fn nanos(value: &Value) -> Option<Nanos> {
    let micros = number(value)?;
    Some(
        (micros as i64)
            .saturating_mul(1000)
            .saturating_add((micros.fract() * 1e3).round() as i64),
    )
}

impl Event {
    /// The first of these arguments that it has, in any letter case.
    fn argument(&self, names: &[&str]) -> Option<&Value> {
        let arguments = self.args.as_object()?;
        let find = |name: &&str| {
            arguments
                .iter()
                .find(|(own, _)| own.eq_ignore_ascii_case(name))
        };
        names.iter().find_map(find).map(|(_, value)| value)
    }

    fn whole<T: TryFrom<i64>>(&self, names: &[&str]) -> Option<T> {
        (number(self.argument(names)?)? as i64).try_into().ok()
    }

    fn envelope(&self) -> Envelope {
        Envelope {
            communicator: None,
            tag: self.whole(&["tag"]),
            bytes: self.whole(&["bytes", "size", "length"]),
        }
    }
}

impl Reader<'_> {
    fn event(&mut self, event: &Event) -> Result<(), &'static str> {
        let phase = event
            .ph
            .as_str()
            .and_then(|phase| phase.chars().next())
            .ok_or("it has no `ph`")?;
        let (name, pid) = (text(&event.name), text(&event.pid));
        if phase == 'M' {
            self.metadata(event, &name, &pid);
            return Ok(());
        }
        if !"BEXiIRCstf".contains(phase) {
            *self.unused.entry(phase).or_default() += 1;
            return Ok(());
        }
        let time = nanos(&event.ts).ok_or("it has no `ts`")?;
        let thread = match (phase, &event.tid) {
            ('C' | 'i' | 'I', Value::Null) => self.loose.any_thread(&pid),
            (_, tid) => self.loose.thread(&pid, &text(tid)),
        };
        match phase {
            'B' | 'X' => self.begin(event, &name, thread, time, phase == 'X')?,
            'E' if name.is_empty() => self.sink.push(thread, time, Step::Leave { region: None }),
            'E' => {
                let exit = self.sink.exit_of(&name);
                self.sink.push(thread, time, exit);
            }
            'C' => {
                let arguments = event.args.as_object().ok_or("it has no `args`")?;
                for (field, value) in arguments
                    .iter()
                    .filter_map(|(field, value)| Some((field, number(value)?)))
                {
                    let series = self.sink.series(&if arguments.len() == 1 {
                        name.clone()
                    } else {
                        format!("{name}.{field}")
                    });
                    self.sink.value(thread, time, series, value);
                }
            }
            's' | 't' | 'f' => {
                let id = format!(
                    "{}\0{}{}",
                    text(&event.cat),
                    text(&event.id),
                    text(&event.id2)
                );
                for is_send in [false, true]
                    .into_iter()
                    .filter(|&is_send| phase != if is_send { 'f' } else { 's' })
                {
                    self.loose
                        .flow(thread, time, fnv(id.as_bytes()), is_send, event.envelope());
                }
            }
            _ => self.sink.instant(thread, time, &name),
        }
        Ok(())
    }

    fn metadata(&mut self, event: &Event, name: &str, pid: &str) {
        let given = event
            .argument(&["name", "labels"])
            .map(text)
            .unwrap_or_default();
        match name {
            "process_name" => self.loose.process(pid).name = given,
            "process_labels" => self.loose.process(pid).label(&given),
            "thread_name" => self.loose.name_thread(pid, &text(&event.tid), &given),
            _ => {}
        }
    }

    fn begin(
        &mut self,
        event: &Event,
        name: &str,
        thread: u32,
        time: Nanos,
        is_complete: bool,
    ) -> Result<(), &'static str> {
        let file = event
            .argument(&["file", "src_file", "filename"])
            .map(text)
            .unwrap_or_default();
        let kind = names::kind_in_category(name, event.cat.as_str().unwrap_or_default());
        let line = event.whole(&["line", "src_line", "lineno"]).unwrap_or(0);
        let region = self.sink.region_with(name, kind, (&file, line), |_| {});
        match nanos(&event.dur).filter(|_| is_complete) {
            Some(..0) => return Err("its `dur` is negative"),
            Some(length) => self.sink.push(
                thread,
                time,
                Step::Span {
                    region,
                    end: time.saturating_add(length),
                },
            ),
            // A complete event lacks its length if the trace stopped before its end.
            None => self.sink.enter(thread, time, region),
        }
        if event.args.is_null() && event.bind_id.is_null() {
            return Ok(());
        }
        let name = name.to_lowercase();
        let sides = [
            (
                true,
                "send",
                &event.flow_out,
                ["dest", "destination", "dst", "to", "peer"],
            ),
            (
                false,
                "recv",
                &event.flow_in,
                ["source", "src", "sender", "from", "peer"],
            ),
        ];
        for (is_send, word, flow, peers) in sides {
            if *flow == true {
                self.loose.flow(
                    thread,
                    time,
                    fnv(text(&event.bind_id).as_bytes()),
                    is_send,
                    event.envelope(),
                );
            } else if let Some(peer) = event.whole(&peers).filter(|_| name.contains(word)) {
                let message = self.loose.message(Some(peer), event.envelope());
                self.loose.addressed(
                    self.sink,
                    thread,
                    time,
                    Step::Flow { is_send, message },
                    true,
                );
            }
        }
        Ok(())
    }
}
