//! Watching and steering a run from outside: the manager's side, the agent's, and the client's.
//!
//! A sensor's output is ordinary records in the run. The manager feeds its clients from the stored
//! streams, so a slow client is only a cursor that lags, and one that comes late misses no definition.

pub(crate) mod agent_end;
mod client;
mod copy;
mod feed;
mod hub;
pub(crate) mod keys;
pub mod protocol;
mod query;
mod sensor;
mod source;
mod stored;

pub use agent_end::{FromAgent, ToAgent};
pub use client::{Client, LiveError};
pub use copy::Readable;
pub use feed::{Feed, Item};
pub use hub::Hub;
pub use keys::{Access, Connection, KeyFile};
pub use protocol::{About, Subscription};
pub use query::{Condition, NoCondition, Query};
pub use sensor::{Attributes, Sensor, SensorKind};
pub use stored::stored_sensors;
