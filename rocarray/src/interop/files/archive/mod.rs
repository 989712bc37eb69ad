//! Files of several named arrays. Each format adds its own ways to open and to save one.

mod reader;
mod writer;

pub(super) use reader::Format;
pub use reader::{Archive, ArrayInfo};
pub use writer::ArchiveWriter;
pub(super) use writer::Member;
