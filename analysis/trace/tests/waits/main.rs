//! Made-up traces, whose answers are known exactly.

mod bad_input;
mod causes;
mod order;
mod random;
mod script;
mod states;
mod threads;
mod times;
