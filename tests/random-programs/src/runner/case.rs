//! Runs one program on the current device, and compares it with its plain twin.

use std::any::Any;
use std::panic::catch_unwind;

use rocarray::{Error, RocArray};

/// One input for each work-item. They have every remainder of the small divisors in the pieces.
const INPUT: [u32; 12] = [0, 1, 2, 3, 4, 5, 10, 47, 370, 65_539, 0x9e37_79b9, u32::MAX];
/// What the outputs hold before a launch.
const UNWRITTEN: u32 = 0xdead_beef;

type Launch = fn(&RocArray<u32>, &mut RocArray<u32>) -> rocarray::Result<()>;
type Twin = fn(&[u32], &mut [u32]);

pub struct Case {
    pub seed: u64,
    pub file: &'static str,
    /// The title of the piece behind each of a work-item's outputs.
    pub pieces: &'static [&'static str],
    pub has_hazard: bool,
    pub built: Built,
}

/// What the compiler made of a program and its twin.
pub enum Built {
    Both(Launch, Twin),
    /// Only the twin compiled. This is the program's first error.
    Refused(&'static str),
    /// The twin did not compile, or a macro or the compiler crashed.
    Failed(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Equal,
    RefusedAtCompileTime,
    RefusedByLaunch,
    /// Refused in either way, for a collision of names that no piece asked for.
    RefusedWithoutHazard,
    Failed,
}

/// An outcome, and the cause if it was not expected.
pub type Verdict = (Outcome, String);

impl Outcome {
    pub const ALL: [Self; 5] = [
        Self::Equal,
        Self::RefusedAtCompileTime,
        Self::RefusedByLaunch,
        Self::RefusedWithoutHazard,
        Self::Failed,
    ];
}

pub fn failure(kind: &str, detail: impl std::fmt::Display) -> Verdict {
    (Outcome::Failed, format!("{kind}: {detail}"))
}

fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

impl Case {
    pub fn judge(&self) -> Verdict {
        let (launch, twin) = match self.built {
            Built::Both(launch, twin) => (launch, twin),
            Built::Refused(_) if self.has_hazard => {
                return (Outcome::RefusedAtCompileTime, String::new());
            }
            Built::Refused(error) => return (Outcome::RefusedWithoutHazard, error.to_owned()),
            Built::Failed(reason) => return (Outcome::Failed, reason.to_owned()),
        };
        let expected = catch_unwind(|| {
            let mut output = self.unwritten();
            twin(&INPUT, &mut output);
            output
        });
        let Ok(expected) = expected else { return failure("generator bug", "the twin panicked") };
        match catch_unwind(|| self.compare(launch, &expected)) {
            Ok(Ok(verdict)) => verdict,
            Ok(Err(error)) => failure("fault or error", error),
            Err(payload) => failure("panic", panic_message(&*payload)),
        }
    }

    fn unwritten(&self) -> Vec<u32> {
        vec![UNWRITTEN; INPUT.len() * self.pieces.len()]
    }

    fn compare(&self, launch: Launch, expected: &[u32]) -> rocarray::Result<Verdict> {
        let mut output = RocArray::from_slice(&self.unwritten())?;
        let launched = launch(&RocArray::from_slice(&INPUT)?, &mut output);
        let found = output.to_vec()?;
        Ok(match launched {
            // A vendor's compiler that rejects the generated code is not a refusal, for instance.
            Err(error) if !matches!(error, Error::Invalid { .. }) => return Err(error),
            Err(error) if found != self.unwritten() => failure("refused after it ran", error),
            Err(_) if self.has_hazard => (Outcome::RefusedByLaunch, String::new()),
            Err(error) => (Outcome::RefusedWithoutHazard, error.to_string()),
            Ok(()) => match (0..expected.len()).find(|&at| found[at] != expected[at]) {
                None => (Outcome::Equal, String::new()),
                Some(at) => {
                    let (item, slot) = (at / self.pieces.len(), at % self.pieces.len());
                    let detail = format!(
                        "output {slot} ({}) is {} for x = {}, and Rust gives {}",
                        self.pieces[slot], found[at], INPUT[item], expected[at]
                    );
                    failure("wrong value", detail)
                }
            },
        })
    }
}
