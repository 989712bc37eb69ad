//! Finds a `PartialEq` or `PartialOrd` that is not the derived one.
//!
//! Device code compares structs field by field and enums by discriminant. The macros cannot tell a
//! derived `impl` from a written one, so the type's own is tried on sample values.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::panic::catch_unwind;

use half::{bf16, f16};

use crate::base::element::{DeviceValue, Packer, Scalar, Type, Unpacker, decided_by_type_id};

const SAMPLE_PAIRS: u64 = 256;

/// Takes two packed values.
type Compare<R> = fn(&[u64], &[u64]) -> R;

/// A type's own `==` and `partial_cmp`, if the derive can see that it has them.
#[derive(Clone, Copy)]
pub struct Comparisons(pub Option<Compare<bool>>, pub Option<Compare<Option<Ordering>>>);

/// Holds the halves of [`Comparisons`]. Those whose bounds fail come from [`NoComparisons`].
pub struct Own<T>(PhantomData<T>);

impl<T: DeviceValue + PartialEq> Own<T> {
    /// The type's `==`.
    pub const EQUAL: Option<Compare<bool>> = Some(|a, b| unpack::<T>(a) == unpack::<T>(b));
}

impl<T: DeviceValue + PartialOrd> Own<T> {
    /// The type's `partial_cmp`.
    pub const ORDER: Option<Compare<Option<Ordering>>> =
        Some(|a, b| unpack::<T>(a).partial_cmp(&unpack::<T>(b)));
}

/// What [`Own`] falls back to.
pub trait NoComparisons {
    /// The type has no `==`.
    const EQUAL: Option<Compare<bool>> = None;
    /// The type has no order.
    const ORDER: Option<Compare<Option<Ordering>>> = None;
}

impl<T> NoComparisons for Own<T> {}

fn unpack<T: DeviceValue>(words: &[u64]) -> T {
    T::unpack(&mut Unpacker::new(words))
}

/// A packed value, and numbers whose lexicographic order is its derived one.
#[derive(Default)]
struct Sample {
    packer: Packer,
    key: Vec<i64>,
}

impl Sample {
    /// `draw` gives each leaf a number by its position.
    fn of(ty: &Type, draw: &dyn Fn(u64) -> u64) -> Self {
        let mut sample = Self::default();
        sample.push(ty, draw);
        sample
    }

    fn push(&mut self, ty: &Type, draw: &dyn Fn(u64) -> u64) {
        let drawn = draw(self.key.len() as u64);
        let (key, bits, size) = match ty {
            Type::Enum(enumeration) => {
                let (_, tag) = enumeration.variants[drawn as usize % enumeration.variants.len()];
                (tag, tag as u64, 8)
            }
            &Type::Scalar(scalar) => {
                let key = match scalar {
                    Scalar::Bool => drawn as i64 & 1,
                    _ if scalar.is_signed() || scalar.is_float() => (drawn % 5) as i64 - 2,
                    _ => (drawn % 5) as i64,
                };
                // Every other float is tiny, for comparisons with a tolerance.
                let real = key as f32 * if key % 2 == 0 { 1.0 } else { 1e-30 };
                let bits = match scalar {
                    Scalar::F16 => f16::from_f32(key as f32).to_bits().into(),
                    Scalar::Bf16 => bf16::from_f32(real).to_bits().into(),
                    Scalar::F32 => real.to_bits().into(),
                    Scalar::F64 => f64::from(real).to_bits(),
                    _ => key as u64 & (u64::MAX >> (64 - 8 * scalar.size())),
                };
                (key, bits, scalar.size())
            }
            _ => {
                let start = self.key.len();
                ty.parts().iter().for_each(|part| self.push(part, draw));
                if matches!(ty, Type::Option(_)) && self.key[start] == 0 {
                    self.key[start..].fill(0);
                }
                return;
            }
        };
        self.key.push(key);
        self.packer.leaf(bits, size);
    }
}

/// Why device code cannot compare values of `ty` for equality, or for order, if it cannot.
pub(super) fn refusal(ty: &Type, for_order: bool) -> Option<String> {
    let (name, Comparisons(equal, order), advice) = match ty {
        Type::Struct(ty) => (ty.name, ty.comparisons, "compare its fields"),
        Type::Enum(ty) => (ty.name, ty.comparisons, "use `match`"),
        _ => return None,
    };
    let agrees = |pair: u64| {
        let draw =
            |seed, leaf: u64| xxhash_rust::xxh3::xxh3_64_with_seed(&leaf.to_le_bytes(), seed);
        let a = Sample::of(ty, &|leaf| draw(pair, leaf));
        // The second differs in about two leaves, so that the later fields decide too.
        let changes = |leaf| draw(pair + SAMPLE_PAIRS, leaf) % (a.key.len() as u64) < 2;
        let b = Sample::of(ty, &|leaf| draw(if changes(leaf) { !pair } else { pair }, leaf));
        let (derived, a, b) = (a.key.cmp(&b.key), a.packer.as_words(), b.packer.as_words());
        let same = catch_unwind(|| match for_order {
            true => order.is_none_or(|order| order(a, b) == Some(derived)),
            false => equal.is_none_or(|equal| equal(a, b) == derived.is_eq()),
        });
        same.unwrap_or(false)
    };
    let own = if for_order { "PartialOrd" } else { "PartialEq" };
    (!(0..SAMPLE_PAIRS).all(agrees)).then(|| {
        format!(
            "device code compares as `#[derive({own})]` does, but `{name}` has a `{own}` that \
             differs; {advice}, or call a `#[roc_device]` method"
        )
    })
}

decided_by_type_id!(Comparisons);
