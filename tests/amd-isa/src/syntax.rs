//! An instruction in LLVM's assembly syntax, as data.

use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::wave::{ACCUMULATORS, EXEC, FLAT_SCRATCH, M0, NULL, TTMP, VCC};
use crate::{Result, Target};

/// Where an operand's value is. A register is the first of as many as the instruction needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Scalar(usize),
    Vector(usize),
    /// The scalar condition code.
    Scc,
    /// An inline constant, which is sign-extended to any width.
    Integer(i64),
    /// An inline constant, which takes the format of the instruction.
    Float(f64),
    /// A constant that follows the instruction.
    Literal(u64),
    /// The first flat address of shared or of private memory.
    Aperture {
        base: u64,
        narrow_reads_top: bool,
    },
    /// A part of an address that is left out.
    Off,
}

/// A byte or a half of a 32-bit register.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field {
    pub shift: u32,
    pub width: u32,
}

impl Field {
    pub const LOW: Self = Self { shift: 0, width: 16 };
    pub const HIGH: Self = Self { shift: 16, width: 16 };
}

/// What becomes of the other bits of a register when a field is written.
#[derive(Clone, Copy, Debug)]
pub enum Rest {
    Keep,
    Clear,
    SignExtend,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub place: Place,
    pub negate: bool,
    pub absolute: bool,
    pub sign_extend: bool,
    pub field: Option<Field>,
    pub rest: Rest,
}

impl From<Place> for Operand {
    fn from(place: Place) -> Self {
        let (negate, absolute, sign_extend) = (false, false, false);
        Self { place, negate, absolute, sign_extend, field: None, rest: Rest::Keep }
    }
}

impl Operand {
    /// The number of an operand that the encoding only allows to be a register.
    pub fn register(&self) -> usize {
        match self.place {
            Place::Scalar(register) | Place::Vector(register) => register,
            other => unreachable!("{other:?} in place of a register"),
        }
    }

    pub fn is_vector(&self) -> bool {
        matches!(self.place, Place::Vector(_))
    }

    /// The operand that many registers further on. A constant stands for all of them.
    pub fn advanced(self, registers: usize) -> Self {
        match self.place {
            Place::Vector(first) => Self { place: Place::Vector(first + registers), ..self },
            _ => self,
        }
    }

    fn parse(text: &str, target: Target) -> Option<Self> {
        let inside =
            |open, close| Self::parse(text.strip_prefix(open)?.strip_suffix(close)?, target);
        if let Some(place) = constant(text).or_else(|| register(text, target)) {
            Some(place.into())
        } else if let Some(operand) = inside("-", "").or_else(|| inside("neg(", ")")) {
            Some(Self { negate: true, ..operand })
        } else if let Some(operand) = inside("|", "|").or_else(|| inside("abs(", ")")) {
            Some(Self { absolute: true, ..operand })
        } else if let Some(operand) = inside("sext(", ")") {
            Some(Self { sign_extend: true, ..operand })
        } else if let Some(operand) = inside("", ".h") {
            Some(Self { field: Some(Field::HIGH), ..operand })
        } else {
            inside("", ".l").or_else(|| inside("lit(", ")"))
        }
    }
}

fn integer(text: &str) -> Option<i64> {
    match (text.strip_prefix('-'), text.strip_prefix("0x")) {
        (Some(magnitude), _) => integer(magnitude).map(i64::wrapping_neg),
        (_, Some(digits)) => u64::from_str_radix(digits, 16).ok().map(|bits| bits as i64),
        _ => text.parse().ok(),
    }
}

fn constant(text: &str) -> Option<Place> {
    match integer(text) {
        Some(bits) if text.starts_with("0x") => Some(Place::Literal(bits as u64)),
        // The disassembler prints the negation of a literal with a minus sign too.
        Some(_) if text.starts_with("-0x") => None,
        Some(value) => Some(Place::Integer(value)),
        None => text.parse().ok().filter(|_| text.contains('.')).map(Place::Float),
    }
}

fn register(text: &str, target: Target) -> Option<Place> {
    let number = |prefix| -> Option<usize> {
        text.strip_prefix(prefix)?.trim_start_matches('[').split(':').next()?.parse().ok()
    };
    let narrow_reads_top = target.major == 9 && target.minor == 0;
    Some(match text {
        "vcc" | "vcc_lo" => Place::Scalar(VCC),
        "vcc_hi" => Place::Scalar(VCC + 1),
        "exec" | "exec_lo" => Place::Scalar(EXEC),
        "exec_hi" => Place::Scalar(EXEC + 1),
        "flat_scratch" | "flat_scratch_lo" => Place::Scalar(FLAT_SCRATCH),
        "flat_scratch_hi" => Place::Scalar(FLAT_SCRATCH + 1),
        "m0" => Place::Scalar(M0),
        "null" => Place::Scalar(NULL),
        "scc" | "src_scc" => Place::Scc,
        "src_shared_base" => Place::Aperture { base: SHARED_APERTURE, narrow_reads_top },
        "src_private_base" => Place::Aperture { base: PRIVATE_APERTURE, narrow_reads_top },
        "off" => Place::Off,
        _ => (number("v").map(Place::Vector))
            .or_else(|| number("s").map(Place::Scalar))
            .or_else(|| number("a").map(|number| Place::Vector(ACCUMULATORS + number)))
            .or_else(|| number("ttmp").map(|number| Place::Scalar(TTMP + number)))?,
    })
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub target: Target,
    /// The mnemonic, without the suffix of its encoding.
    pub name: String,
    /// Destinations first.
    pub operands: Vec<Operand>,
    /// Each `name` or `name:value` after the operands. Whoever applies one takes it out, so what
    /// is left at the end was not understood.
    pub modifiers: Vec<(String, String)>,
}

impl Instruction {
    pub fn parse(text: &str, target: Target) -> Self {
        let mut depth = 0;
        let separates = |c| {
            depth += i32::from(matches!(c, '[' | '(')) - i32::from(matches!(c, ']' | ')'));
            depth == 0 && matches!(c, ' ' | ',' | '\t')
        };
        let mut words = text.split(separates).filter(|word| !word.is_empty());
        let mut name = words.next().unwrap_or_default();
        for encoding in ["_sdwa", "_dpp", "_e32", "_e64"] {
            name = name.strip_suffix(encoding).unwrap_or(name);
        }
        let mut instruction = Self::new(target, name, []);
        for word in words {
            // In a scalar load, a minus sign before hexadecimal digits makes a negative offset.
            let offset = integer(word).filter(|_| name.starts_with("s_") && word.starts_with('-'));
            match offset.map(|n| Place::Integer(n).into()).or_else(|| Operand::parse(word, target))
            {
                Some(operand) => instruction.operands.push(operand),
                None => {
                    let (name, value) = word.split_once(':').unwrap_or((word, ""));
                    instruction.modifiers.push((name.into(), value.into()));
                }
            }
        }
        instruction
    }

    pub fn new(target: Target, name: &str, operands: impl IntoIterator<Item = Operand>) -> Self {
        let operands = operands.into_iter().collect();
        Self { target, name: name.into(), operands, modifiers: Vec::new() }
    }

    /// Takes a modifier, and gives its value.
    pub fn take(&mut self, name: &str) -> Option<String> {
        let at = self.modifiers.iter().position(|modifier| modifier.0 == name)?;
        Some(self.modifiers.remove(at).1)
    }

    pub fn take_flag(&mut self, name: &str) -> bool {
        self.take(name).is_some()
    }

    pub fn take_number(&mut self, name: &str) -> Option<i64> {
        self.take(name).map(|value| integer(&value).expect("LLVM prints a number"))
    }

    /// Takes a list of digits, such as `op_sel:[0,1,0]`.
    pub fn take_list(&mut self, name: &str) -> Option<Vec<usize>> {
        let digits =
            |list: String| list.chars().filter_map(|c| Some(c.to_digit(10)? as usize)).collect();
        self.take(name).map(digits)
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.iter().any(|(name, _)| name == modifier)
    }

    /// The operands, of which there must be exactly `N`.
    pub fn exactly<const N: usize>(&self) -> Result<[Operand; N]> {
        let found = self.operands.len();
        self.operands[..]
            .try_into()
            .map_err(|_| format!("{found} operands, where {N} are known").into())
    }
}
