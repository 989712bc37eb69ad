//! The elementary functions of a complex number, in the kernel language, so every back end shares them.
//!
//! Branch cuts, signed zeros, infinities and NaN follow Annex G of the C standard, as NumPy's do. No
//! intermediate value overflows unless the result does. The inverse functions use Kahan's formulas,
//! from "Branch cuts for complex elementary functions" (1987).
//!
//! Each takes the real part `x` and the imaginary part `y`, and gives the result's two parts.

use super::numeric::sealed::Part;
use crate::roc_device;

pub(super) use parts::*;

#[roc_device]
mod parts {
    use super::Part;

    fn half<P: Part>() -> P {
        P::one() / (P::one() + P::one())
    }

    /// The greater magnitude of the two that are not NaN.
    fn reach<P: Part>(x: P, y: P) -> P {
        x.abs().max(y.abs())
    }

    /// Whether 1 is lost beside the square of the number.
    fn is_far<P: Part>(x: P, y: P) -> bool {
        reach(x, y) * P::epsilon() > P::one()
    }

    /// The root of a factor that keeps `|x| + hypot(x, y)` finite and normal. It is a power of two.
    fn root_of_scale<P: Part>(x: P, y: P) -> P {
        let quarter = half::<P>() * half::<P>();
        if reach(x, y) > P::max_value() * quarter {
            half()
        } else if reach(x, y) * quarter < P::min_positive_value() {
            P::one() / P::epsilon()
        } else {
            P::one()
        }
    }

    /// `ln |z|`.
    fn ln_of_modulus<P: Part>(x: P, y: P) -> P {
        let (square, one) = (x * x + y * y, P::one());
        if square > half() && square < one + one {
            let (long, short) = (reach(x, y), x.abs().min(y.abs()));
            short.mul_add(short, (long - one) * (long + one)).ln_1p() * half::<P>()
        } else if square.is_finite() && square * P::epsilon() > P::min_positive_value() {
            square.ln() * half::<P>()
        } else {
            let root = root_of_scale(x, y);
            (x * root * root).hypot(y * root * root).ln() - (root * root).ln()
        }
    }

    /// `exp(x) * first * second`, where `exp(x)` alone overflows.
    fn huge_exp_times<P: Part>(x: P, first: P, second: P) -> P {
        let root = (x * half::<P>()).exp();
        root * first * second * root
    }

    /// `cosh(x) * factor`, in which a zero wins over an infinity or NaN.
    fn cosh_times<P: Part>(x: P, factor: P) -> P {
        let cosh = x.cosh();
        if factor == P::zero() {
            factor
        } else if cosh.is_infinite() {
            huge_exp_times(x.abs(), half(), factor)
        } else {
            cosh * factor
        }
    }

    /// The same for `sinh(x) * factor`.
    fn sinh_times<P: Part>(x: P, factor: P) -> P {
        let (sinh, sign) = (x.sinh(), P::one().copysign(x));
        if factor == P::zero() || x == P::zero() {
            P::zero().copysign(factor) * sign
        } else if sinh.is_infinite() {
            huge_exp_times(x.abs(), half::<P>() * sign, factor)
        } else {
            sinh * factor
        }
    }

    /// Multiplies by `-i`. With `i` on the way in, that makes a circular function of a hyperbolic one.
    fn turned_back<P: Part>(z: [P; 2]) -> [P; 2] {
        [z[1], -z[0]]
    }

    pub fn sqrt<P: Part>(x: P, y: P) -> [P; 2] {
        if y.is_infinite() || x == P::zero() && y == P::zero() {
            return [y.abs(), y];
        }
        let root = root_of_scale(x, y);
        let (a, b) = (x.abs() * root * root, y * root * root);
        let long = ((a + a.hypot(b)) * half::<P>()).sqrt() / root;
        let short = y.abs() / (long + long);
        if x < P::zero() { [short, long.copysign(y)] } else { [long, short.copysign(y)] }
    }

    pub fn exp<P: Part>(x: P, y: P) -> [P; 2] {
        let (modulus, (sin, cos)) = (x.exp(), y.sin_cos());
        if y == P::zero() {
            [modulus, y]
        } else if x.is_infinite() && !y.is_finite() {
            [modulus, if x < P::zero() { modulus } else { sin }]
        } else if modulus.is_infinite() {
            [huge_exp_times(x, P::one(), cos), huge_exp_times(x, P::one(), sin)]
        } else {
            [modulus * cos, modulus * sin]
        }
    }

    pub fn exp2<P: Part>(x: P, y: P) -> [P; 2] {
        exp(x * P::LN_2(), y * P::LN_2())
    }

    pub fn exp_m1<P: Part>(x: P, y: P) -> [P; 2] {
        let [re, im] = exp(x, y);
        if x.abs() < P::one() {
            let sin = (y * half::<P>()).sin();
            [x.exp_m1() * y.cos() - (sin + sin) * sin, im]
        } else {
            [re - P::one(), im]
        }
    }

    pub fn ln<P: Part>(x: P, y: P) -> [P; 2] {
        [ln_of_modulus(x, y), y.atan2(x)]
    }

    pub fn ln_1p<P: Part>(x: P, y: P) -> [P; 2] {
        let [re, im] = ln(x + P::one(), y);
        let is_near = reach(x, y) < half();
        [if is_near { (x + x + (x * x + y * y)).ln_1p() * half::<P>() } else { re }, im]
    }

    pub fn log2<P: Part>(x: P, y: P) -> [P; 2] {
        let [re, im] = ln(x, y);
        [re * P::LOG2_E(), im * P::LOG2_E()]
    }

    pub fn log10<P: Part>(x: P, y: P) -> [P; 2] {
        let [re, im] = ln(x, y);
        [re * P::LOG10_E(), im * P::LOG10_E()]
    }

    pub fn sinh<P: Part>(x: P, y: P) -> [P; 2] {
        let (sin, cos) = y.sin_cos();
        [if x.is_infinite() && cos.is_nan() { x } else { sinh_times(x, cos) }, cosh_times(x, sin)]
    }

    pub fn cosh<P: Part>(x: P, y: P) -> [P; 2] {
        let (sin, cos) = y.sin_cos();
        let re = if x.is_infinite() && cos.is_nan() { x.abs() } else { cosh_times(x, cos) };
        [re, sinh_times(x, sin)]
    }

    pub fn tanh<P: Part>(x: P, y: P) -> [P; 2] {
        let (one, tan, sinh) = (P::one(), y.tan(), x.sinh());
        let secant = one + tan * tan;
        if x.is_infinite() && tan.is_nan() {
            [one.copysign(x), P::zero().copysign(y)]
        } else if sinh * sinh * P::epsilon() > one {
            [if tan.is_nan() { tan } else { one.copysign(x) }, tan / secant / sinh / sinh]
        } else {
            let divisor = one + secant * sinh * sinh;
            let re = secant * (one + sinh * sinh).sqrt() * sinh / divisor;
            [if x == P::zero() { x } else { re }, if y == P::zero() { y } else { tan / divisor }]
        }
    }

    pub fn sin<P: Part>(x: P, y: P) -> [P; 2] {
        turned_back(sinh(-y, x))
    }

    pub fn cos<P: Part>(x: P, y: P) -> [P; 2] {
        cosh(-y, x)
    }

    pub fn tan<P: Part>(x: P, y: P) -> [P; 2] {
        turned_back(tanh(-y, x))
    }

    pub fn asinh<P: Part>(x: P, y: P) -> [P; 2] {
        if is_far(x, y) {
            return [(ln_of_modulus(x, y) + P::LN_2()).copysign(x), y.atan2(x.abs())];
        }
        let ([a, b], [c, d]) = (sqrt(P::one() + y, -x), sqrt(P::one() - y, x));
        [(a * d - c * b).asinh(), if y == P::zero() { y } else { y.atan2(a * c - b * d) }]
    }

    pub fn acos<P: Part>(x: P, y: P) -> [P; 2] {
        if is_far(x, y) {
            return [y.abs().atan2(x), -(ln_of_modulus(x, y) + P::LN_2()).copysign(y)];
        }
        let ([a, b], [c, d]) = (sqrt(P::one() - x, -y), sqrt(P::one() + x, y));
        let angle = if x == P::zero() { P::FRAC_PI_4() } else { a.atan2(c) };
        [angle + angle, (c * b - d * a).asinh()]
    }

    pub fn atanh<P: Part>(x: P, y: P) -> [P; 2] {
        let (a, b, one, half) = (x.abs(), y.abs(), P::one(), half::<P>());
        let (re, im) = if is_far(x, y) {
            let modulus = (a * half).hypot(b * half);
            let re =
                if modulus.is_infinite() { P::zero() } else { a * half * half / modulus / modulus };
            (re, if y.is_nan() || x.is_nan() && y.is_finite() { x + y } else { P::FRAC_PI_2() })
        } else if a == one && b < one {
            // The square of `b` could underflow here.
            let im = if b == P::zero() { b } else { (one + one).atan2(-b) * half };
            ((b.hypot(one + one).ln() - b.ln()) * half, im)
        } else {
            let re = ((a + a + a + a) / ((one - a) * (one - a) + b * b)).ln_1p() * half * half;
            (
                if a == P::zero() { a } else { re },
                (b + b).atan2((one - a) * (one + a) - b * b) * half,
            )
        };
        [re.copysign(x), im.copysign(y)]
    }

    pub fn asin<P: Part>(x: P, y: P) -> [P; 2] {
        turned_back(asinh(-y, x))
    }

    pub fn acosh<P: Part>(x: P, y: P) -> [P; 2] {
        let [re, im] = acos(x, y);
        [im.abs(), re.copysign(y)]
    }

    pub fn atan<P: Part>(x: P, y: P) -> [P; 2] {
        turned_back(atanh(-y, x))
    }

    pub fn round_ties_even<P: Part>(x: P, y: P) -> [P; 2] {
        [nearest_even(x), nearest_even(y)]
    }

    /// num-traits has only the rounding that takes a tie away from zero.
    fn nearest_even<P: Part>(x: P) -> P {
        let of_half = (x * half::<P>()).round();
        if (x.round() - x).abs() == half() { of_half + of_half } else { x.round() }
    }

    /// `z^w`, where `w` has the parts `u` and `v`.
    pub fn power<P: Part>(x: P, y: P, u: P, v: P) -> [P; 2] {
        let zero = P::zero();
        if u == zero && v == zero {
            return [P::one(), zero];
        }
        if x == zero && y == zero {
            return if u > zero { [zero, zero] } else { [P::nan(), P::nan()] };
        }
        let [re, im] = ln(x, y);
        exp(u * re - v * im, u * im + v * re)
    }

    /// `z^n`, by repeated squaring.
    pub fn powi<P: Part>(x: P, y: P, n: i32) -> [P; 2] {
        let (mut a, mut b, mut result) = (x, y, [P::one(), P::zero()]);
        if n < 0 {
            let modulus = x.hypot(y);
            (a, b) = (x / modulus / modulus, -y / modulus / modulus);
        }
        let mut rest = n.unsigned_abs();
        while rest != 0 {
            if rest & 1 != 0 {
                result = [result[0] * a - result[1] * b, result[0] * b + result[1] * a];
            }
            (a, b, rest) = ((a - b) * (a + b), (a + a) * b, rest / 2);
        }
        result
    }
}
