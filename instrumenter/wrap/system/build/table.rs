//! Turns rows of C prototypes into functions to wrap.

use std::ffi::CString;

use pilothouse_wrap::{Code, Description, Function, prototypes};

/// `run` puts this into `ASAN_OPTIONS` too, but a script may set that variable anew.
const SANITIZER_OPTIONS: &str = "PILOTHOUSE_EXPORT const char *__asan_default_options(void) \
                                 { return \"verify_asan_link_order=0\"; }";

pub struct Table(pub Description);

impl Table {
    pub fn new(name: &str, region_kind: &str, headers: &str) -> Self {
        let includes = (headers.split(' ')).map(|header| format!("#include <{header}>").into());
        let preamble = [Code::from("#define _GNU_SOURCE")]
            .into_iter()
            .chain(includes);
        Self(Description {
            name: name.to_owned(),
            region_kind: region_kind.to_owned(),
            preamble: preamble.collect(),
            epilogue: vec![SANITIZER_OPTIONS.into()],
            ..Description::default()
        })
    }

    /// Wraps each declared function, and its variants with the same parameters. Each has the region
    /// of the name that programs write.
    pub fn add(&mut self, declarations: &str, complete: impl Fn(&mut Function)) {
        for prototype in prototypes(declarations) {
            let name = &prototype.name;
            let variants = [
                name.clone(),
                format!("{name}64"),
                format!("{name}_unlocked"),
                format!("__isoc99_{name}"),
                format!("__isoc23_{name}"),
            ];
            for symbol in variants {
                let is_new = self.0.functions.iter().all(|known| known.name != symbol);
                // A program that looks for a function must not find one that the C library lacks.
                if is_new && is_in_c_library(&symbol) {
                    let mut function = Function::new(&symbol, prototype.signature.clone());
                    function.region = Some(written_name(&symbol));
                    complete(&mut function);
                    self.0.functions.push(function);
                }
            }
        }
    }

    /// Wraps functions only to run `first` before them and `last` after them.
    pub fn watch(&mut self, declarations: &str, first: &str, last: &str) {
        self.add(declarations, |function| {
            function.region = None;
            function.first.push(first.into());
            function.last.push(last.into());
        });
    }
}

fn is_in_c_library(symbol: &str) -> bool {
    let symbol = CString::new(symbol).expect("a name has no zero byte");
    // SAFETY: the name ends with a zero byte, and the address is not used.
    !unsafe { libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()) }.is_null()
}

fn written_name(symbol: &str) -> String {
    if matches!(symbol, "__uflow" | "__overflow") {
        return symbol.to_owned();
    }
    let prefixes = ["__isoc99_", "__isoc23_", "_IO_", "__"];
    let name = (prefixes.iter()).fold(symbol, |name, prefix| name.trim_start_matches(prefix));
    let name = name.trim_end_matches("_chk").trim_end_matches("_2");
    name.replace("64v2", "2").replace("64", "")
}

/// Keeps children that `fork` has not made out of their parent's records.
pub fn add_bare_children(table: &mut Table) {
    let headers = "#include <sched.h>\n#include <sys/syscall.h>";
    let support = [headers, include_str!("../assets/children.h")];
    table.0.preamble.extend(support.map(Into::into));
    let mute = "const long outer = mute();";
    table.watch("int _Fork(void);", mute, "if (result) unmute(outer);");
    table.watch(
        "int clone(void *, void *, int flags, void *, void *, void *, void *);",
        mute,
        "if (result < 0 || !runs_in_this_thread_storage(flags)) unmute(outer);",
    );
}

/// Tells the runtime of the ways to end in good order that run no exit handlers.
pub fn add_endings(table: &mut Table) {
    table.watch(
        "void _exit(int), _Exit(int), quick_exit(int);
         int daemon(int, int),
             execv(const char *, char *const *), execvp(const char *, char *const *),
             execve(const char *, char *const *, char *const *),
             execvpe(const char *, char *const *, char *const *),
             fexecve(int, char *const *, char *const *),
             execveat(int, const char *, char *const *, char *const *, int),
             execl(const char *, ...), execlp(const char *, ...), execle(const char *, ...);",
        "if (pilothouse_is_on()) pilothouse_ending(1);",
        "if (pilothouse_is_on()) pilothouse_ending(0);",
    );
}
