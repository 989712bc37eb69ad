#[path = "runtime/nan/mod.rs"]
mod nan;
