//! The command line.

use std::ffi::OsString;
use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use lexopt::Arg::{Long, Short, Value};
use lexopt::Parser;

use crate::{Failure, bundle, child, inspect};

/// What the command line asks for. A `timeout` limits each step of a probe.
pub enum Command {
    Help,
    Version,
    Info { as_json: bool, timeout: Duration },
    Doctor { timeout: Duration },
    Bundle(bundle::Options),
    Cache { clear: bool },
    Inspect { path: OsString, options: inspect::Options },
    Probe { subject: String },
}

impl Command {
    pub fn of_process() -> Result<Self, Failure> {
        let mut parser = Parser::from_env();
        let (mut name, mut operand) = (String::new(), None::<OsString>);
        let (mut as_json, mut timeout) = (false, Duration::from_secs(60));
        let mut options = inspect::Options::default();
        let mut bundling = bundle::Options::default();
        while let Some(argument) = parser.next()? {
            match (&*name, argument) {
                (_, Long("help") | Short('h')) => return Ok(Self::Help),
                (_, Long("version") | Short('V')) => return Ok(Self::Version),
                ("", Value(word)) => name = word.to_string_lossy().into_owned(),
                ("info", Long("json")) => as_json = true,
                ("info" | "doctor", Long("timeout")) => timeout = seconds(&mut parser)?,
                ("bundle", Long("output") | Short('o')) => {
                    bundling.output = Some(parser.value()?.into())
                }
                ("bundle", Long("target")) => {
                    for name in parser.value()?.to_string_lossy().split(',') {
                        bundling.targets.push(parse(name, "--target")?);
                    }
                }
                ("bundle", Long("gpus")) => bundling.gpus = Some(value(&mut parser, "--gpus")?),
                ("bundle", Value(program)) => {
                    bundling.command = [program].into_iter().chain(parser.raw_args()?).collect()
                }
                ("cache", Value(word)) if word == "clear" => operand = Some(word),
                ("inspect", Long("target")) => {
                    options.target = Some(value(&mut parser, "--target")?)
                }
                ("inspect", Long("object")) => {
                    options.object = Some(value(&mut parser, "--object")?)
                }
                ("inspect", Long("kernel")) => {
                    options.kernel = Some(value(&mut parser, "--kernel")?)
                }
                ("inspect", Long("mangled")) => options.mangled = true,
                ("inspect" | child::COMMAND, Value(word)) if operand.is_none() => {
                    operand = Some(word)
                }
                (
                    "" | "info" | "doctor" | "bundle" | "cache" | "inspect" | child::COMMAND,
                    other,
                ) => {
                    return Err(other.unexpected().into());
                }
                // The command is `help`, or is unknown.
                _ => break,
            }
        }
        let expected = |what| Failure::Usage(format!("expected {what}"));
        Ok(match &*name {
            "" => return Err(expected("a command")),
            "help" => Self::Help,
            "info" => Self::Info { as_json, timeout },
            "doctor" => Self::Doctor { timeout },
            "bundle" => Self::Bundle(bundling),
            "cache" => Self::Cache { clear: operand.is_some() },
            "inspect" => {
                Self::Inspect { path: operand.ok_or_else(|| expected("a file"))?, options }
            }
            child::COMMAND => {
                let subject = operand.ok_or_else(|| expected("a vendor or a device"))?;
                Self::Probe { subject: subject.to_string_lossy().into_owned() }
            }
            other => return Err(Failure::Usage(format!("there is no command {other:?}"))),
        })
    }
}

fn value<T: FromStr<Err: Display>>(parser: &mut Parser, option: &str) -> Result<T, Failure> {
    parse(&parser.value()?.to_string_lossy(), option)
}

fn parse<T: FromStr<Err: Display>>(text: &str, option: &str) -> Result<T, Failure> {
    text.parse().map_err(|error| Failure::Usage(format!("{option} {text}: {error}")))
}

fn seconds(parser: &mut Parser) -> Result<Duration, Failure> {
    let limit = Duration::try_from_secs_f64(value(parser, "--timeout")?);
    let limit = limit.ok().filter(|limit| !limit.is_zero());
    limit.ok_or_else(|| Failure::Usage("--timeout must be a positive number of seconds".into()))
}

impl From<lexopt::Error> for Failure {
    fn from(error: lexopt::Error) -> Self {
        Self::Usage(error.to_string())
    }
}
