//! The results, as text and as JSON.

use std::fmt::Display;
use std::io::Write;

use rocarray::Device;

use crate::harness::{Figure, Goal, Outcome};

/// Prints a line, and carries on if nobody is reading.
pub fn line(text: impl Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

pub fn heading(device: &Device, quick: bool) {
    line(format_args!("{device:?}"));
    if quick || cfg!(debug_assertions) {
        line("These times mean nothing: build with --release, and leave out --quick.");
    }
}

fn time(seconds: f64) -> String {
    match seconds {
        ..1e-6 => format!("{:.0} ns", seconds * 1e9),
        ..1e-2 => format!("{:.2} us", seconds * 1e6),
        _ => format!("{:.2} ms", seconds * 1e3),
    }
}

pub fn text(outcome: &Outcome) {
    line(format_args!(
        "\n{}{}",
        outcome.name,
        if outcome.skipped { ": skipped, needs a GPU" } else { "" }
    ));
    for figure @ Figure { name, value, unit, parts, .. } in &outcome.figures {
        let verdict = if figure.is_met() == Some(true) { "met" } else { "MISSED" };
        let goal = match figure.goal {
            Goal::AtMost(most) => format!("at most {most:.3}: {verdict}"),
            Goal::AtLeast(least) => format!("at least {least:.3}: {verdict}"),
            Goal::None => String::new(),
        };
        let parts: Vec<_> =
            parts.iter().map(|(who, took)| format!("{who} {}", time(*took))).collect();
        line(
            format!("  {name:40} {value:10.4} {unit:5} {goal:24} {}", parts.join(", ")).trim_end(),
        );
    }
    if let Some(error) = &outcome.error {
        line(format_args!("  FAILED: {error}"));
    }
}

fn string(text: &str) -> String {
    let escape = |c| match c {
        '"' | '\\' | ..' ' => format!("\\u{:04x}", c as u32),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn number(value: f64) -> String {
    if value.is_finite() { value.to_string() } else { "null".to_owned() }
}

fn list<T>(items: &[T], item: impl Fn(&T) -> String) -> String {
    items.iter().map(item).collect::<Vec<_>>().join(", ")
}

pub fn json(device: &Device, quick: bool, outcomes: &[Outcome]) {
    let figure = |figure: &Figure| {
        let goal = match figure.goal {
            Goal::AtMost(most) => format!(r#", "at_most": {}"#, number(most)),
            Goal::AtLeast(least) => format!(r#", "at_least": {}"#, number(least)),
            Goal::None => String::new(),
        };
        format!(
            r#"{{"name": {}, "value": {}, "unit": {}{goal}, "met": {}, "seconds": {{{}}}}}"#,
            string(&figure.name),
            number(figure.value),
            string(figure.unit),
            figure.is_met().map_or("null".to_owned(), |met| met.to_string()),
            list(&figure.parts, |(who, took)| format!("{}: {}", string(who), number(*took))),
        )
    };
    let workload = |outcome: &Outcome| {
        format!(
            r#"{{"name": {}, "skipped": {}, "error": {}, "figures": [{}]}}"#,
            string(outcome.name),
            outcome.skipped,
            outcome.error.as_deref().map_or("null".to_owned(), string),
            list(&outcome.figures, figure),
        )
    };
    line(format_args!(
        r#"{{"version": 1, "device": {}, "device_name": {}, "quick": {quick}, "workloads": [{}]}}"#,
        string(&device.to_string()),
        string(device.name()),
        list(outcomes, workload),
    ));
}
