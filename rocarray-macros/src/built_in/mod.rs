//! The functions of `std` and of the number crates that device code can call.
//!
//! A name from here decides nothing. It only offers rustc a candidate, beside the user's own.

mod twins;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;
use syn::ext::IdentExt;

use crate::operations::{self, ROWS, Row};
pub use twins::expand;

/// The classes of the table of operations, and the types in each.
const CLASSES: [(&str, &[&str]); 6] = [
    ("Bool", &["bool"]),
    ("Signed", &["i8", "i16", "i32", "i64", "i128", "isize"]),
    ("Unsigned", &["u8", "u16", "u32", "u64", "u128", "usize"]),
    ("Float", &["f32", "f64"]),
    ("Half", &["f16", "bf16"]),
    ("Complex", &[]),
];

/// Associated functions without arguments, whose value the host computes.
const CONSTANTS: &str = "default zero one i nan infinity neg_infinity neg_zero epsilon min_value \
    max_value min_positive_value E PI TAU SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2 \
    FRAC_1_PI FRAC_2_PI FRAC_1_SQRT_2 FRAC_2_SQRT_PI FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8";
const TRAITS_OF_CONSTANTS: &[&str] = &["Default", "Zero", "One", "Float", "FloatConst", "Bounded"];

/// How the names in the prelude begin.
const PRELUDE: &str = "atomic_ barrier erf fence_ gamma global_ group_ lane_id ln_gamma load_wide \
    local_id rsqrt select shared store_wide synchronize wave_";

/// The class of the number or `bool` of this name.
pub fn class_of(name: &str) -> Option<&'static str> {
    CLASSES.iter().find(|(_, types)| types.contains(&name)).map(|(class, _)| *class)
}

pub fn is_in_prelude(name: &Ident) -> bool {
    PRELUDE.split_whitespace().any(|prefix| name.to_string().starts_with(prefix))
}

/// The library's type with the twins of `std`'s free function of this name.
pub fn free_function(module: Option<&str>, name: &Ident) -> Option<TokenStream> {
    const KNOWN: &str = "align_of from_fn max min once repeat repeat_n repeat_with replace size_of successors swap take zip";
    if module == Some("iter") && name == "from_fn" {
        return Some(quote!(from_std::iter_from_fn));
    }
    KNOWN.split(' ').any(|known| name == known).then(|| quote!(from_std::#name))
}

/// Whether the method of `core` of this name takes `&mut self`, and has a receiver that can be an element.
pub fn mutates(name: &Ident) -> bool {
    const KNOWN: &str = "copy_from_slice copy_within fill fill_with get_or_insert get_or_insert_with insert \
        next replace reverse swap swap_with_slice take";
    let name = name.to_string();
    name.ends_with("_mut")
        || name.starts_with("sort")
        || KNOWN.split_whitespace().any(|known| name == known)
}

/// How many operands the function of numbers with this name takes.
pub fn arity(name: &Ident) -> Option<usize> {
    operations::find(&name.to_string()).map(Row::arity)
}

/// Whether numbers have a method of this name that gives a number.
pub fn keeps_type(name: &Ident) -> bool {
    let name = name.to_string();
    let is_other = ["checked", "overflowing", "to_", "into", "try_", "as_", "then", "sin_cos"]
        .iter()
        .any(|start| name.starts_with(start));
    operations::find(&name).is_some() && !is_other
}

impl Row {
    fn column(&self, name: &str) -> Option<&'static str> {
        let (_, value) = self.columns.iter().find(|(column, _)| *column == name)?;
        Some(value.trim_matches(['(', ')']))
    }

    /// How many operands it takes, counting `self`.
    fn arity(&self) -> usize {
        self.column("operands").and_then(|count| count.parse().ok()).unwrap_or(1)
    }

    /// The library's value that describes it.
    fn describer(&self) -> TokenStream {
        let index = ROWS.iter().position(|row| row.name == self.name);
        quote!(Numeric::<#index>)
    }

    /// The traits of num-traits that provide it. Those of `std` are always in scope.
    pub fn imported_traits(&self) -> Vec<Ident> {
        let is_imported = |name: &&&str| !["Ord", "Into", "TryInto"].contains(name);
        // A type with both `Float` and `Signed` would find the name ambiguous.
        let traits = self.traits.iter().filter(is_imported).take(1);
        traits.map(|name| format_ident!("{name}")).collect()
    }

    /// What the CPU runs, given the operands and `native`, which calls the function on them.
    fn run(&self, operands: &[Ident], native: &TokenStream) -> TokenStream {
        let (first, rest) = (&operands[0], &operands[1..]);
        if self.converts() {
            return quote!(__c::convert(#first, |#first| #native, __cx));
        }
        if let (true, [second]) = (self.is_extreme(), rest) {
            let is_max = self.name == "max";
            return quote!(__c::extreme(#is_max, #first, #second, |#first, #second| #native, __cx));
        }
        let outcome = match self.guard.map(|guard| format_ident!("{guard}")) {
            Some(guard) => quote!(__c::guarded(
                __c::Guard::#guard, #first, (#(#rest,)*), |#first, (#(#rest,)*)| #native, __cx
            )),
            None => quote!(__c::Outcome::Ok(#native)),
        };
        let name = self.name;
        match self.column("float").or(self.column("complex")).is_some() || name == "sin_cos" {
            true => {
                quote!(__c::watched(#name, (#(#operands,)*), |(#(#operands,)*)| #outcome, __cx))
            }
            false => outcome,
        }
    }

    /// The bounds that [`Self::run`] needs on the types of the later operands, and on the result.
    fn bounds(&self, rest: &[Ident], result: &TokenStream) -> Option<TokenStream> {
        let operands = self.guard.map(|_| quote!((#(#rest,)*): __c::Operands,));
        let operands =
            if self.is_extreme() { Some(quote!(#(#rest: __c::Leaves,)*)) } else { operands };
        (self.guard.is_some() || self.is_open()).then(|| quote!(#operands #result: __c::Leaves,))
    }

    fn is_extreme(&self) -> bool {
        matches!(self.name, "min" | "max")
    }

    /// Whether it takes the user's types too.
    fn is_open(&self) -> bool {
        self.converts() || self.is_extreme()
    }

    /// Whether users can implement it for their own types.
    fn converts(&self) -> bool {
        matches!(self.name, "from" | "into")
    }
}

/// The method of numbers that has this name and takes this many arguments after `self`.
pub fn method(name: &Ident, arguments: usize) -> Option<&'static Row> {
    let row = operations::find(&name.unraw().to_string())?;
    (row.kind == "method" && row.arity() == arguments + 1).then_some(row)
}

/// Names for the operands of a call, and for their types.
pub fn operand_names(count: usize) -> (Vec<Ident>, Vec<Ident>) {
    (0..count).map(|n| (format_ident!("__a{n}"), format_ident!("__A{n}"))).unzip()
}

/// A built-in that is called through a type or a trait, as in `f32::max(a, b)` or `T::zero()`.
#[derive(Clone, Copy)]
pub enum Associated {
    Operation(&'static Row),
    Constant { is_default: bool },
}

impl Associated {
    pub fn find(name: &Ident, arity: usize) -> Option<Self> {
        let name = name.unraw().to_string();
        if arity == 0 {
            let is_known = CONSTANTS.split_whitespace().any(|known| known == name);
            return is_known.then_some(Self::Constant { is_default: name == "default" });
        }
        let fits = |row: &&Row| matches!(row.kind, "method" | "associated") && row.arity() == arity;
        operations::find(&name).filter(fits).map(Self::Operation)
    }

    pub fn is_of_trait(self, name: &Ident) -> bool {
        let traits = if let Self::Operation(row) = self { row.traits } else { TRAITS_OF_CONSTANTS };
        traits.iter().any(|known| name == known)
    }

    /// Whether the number's type of this name has it without any trait.
    pub fn is_inherent(self, ty: &Ident) -> bool {
        let class = class_of(&ty.to_string());
        matches!(self, Self::Operation(row) if class.is_some_and(|c| row.inherent.contains(&c)))
    }

    fn receiver(self) -> Option<&'static str> {
        let Self::Operation(row) = self else { return None };
        (row.kind == "method").then_some(row.receiver)
    }

    /// The library's value that describes it.
    pub fn describer(self) -> TokenStream {
        match self {
            Self::Operation(row) => row.describer(),
            Self::Constant { .. } => quote!(OnHost),
        }
    }

    /// The types of the operands in a trait's function. They, or else the result, infer `Self`.
    fn signature(self, arity: usize) -> (Vec<Ident>, Vec<TokenStream>, Option<TokenStream>) {
        let (_, mut generics) = operand_names(arity);
        let mut types: Vec<_> = generics.iter().map(|ty| quote!(#ty)).collect();
        let Some(receiver) = self.receiver() else {
            return (generics, types, Some(quote!(__R: __p::Yields<Self>,)));
        };
        generics.remove(0);
        types[0] = if receiver == "by_ref" { quote!(&Self) } else { quote!(Self) };
        (generics, types, None)
    }

    /// Its describing twin `name`, for the types with the trait `bound`.
    pub fn describing_twin(self, name: &Ident, arity: usize, bound: &TokenStream) -> TokenStream {
        let ((generics, types, link), describer) = (self.signature(arity), self.describer());
        quote! {
            trait __RocBuiltIn: ::core::marker::Sized {
                fn #name<#(#generics,)* __R>(_: (#(#types,)*), _: __R) -> __p::#describer where #link {
                    __p::#describer
                }
            }
            impl<__T: __p::#bound> __RocBuiltIn for __T {}
        }
    }

    /// What the CPU runs, given the operands as it holds them, and the function itself.
    pub fn run(
        self,
        operands: &[Ident],
        function: &TokenStream,
        span: proc_macro2::Span,
    ) -> TokenStream {
        let Self::Operation(row) = self else {
            let cx = quote!(__cx);
            return match self {
                Self::Constant { is_default: true } => {
                    quote::quote_spanned!(span=> __c::default(#function, #cx))
                }
                _ => quote::quote_spanned!(span=> __c::Outcome::Ok(__c::of_library(#function()))),
            };
        };
        let (first, rest) = (&operands[0], &operands[1..]);
        let (value, borrow) = match self.receiver() {
            Some("by_ref") => (quote!(__c::load(#first, __cx)), Some(quote!(&))),
            _ => (quote!(#first), None),
        };
        let value = if row.is_open() {
            value
        } else {
            quote::quote_spanned!(span=> __c::of_library(#value))
        };
        let result = row.run(operands, &quote!(#function(#borrow #first #(, #rest)*)));
        quote!({ let #first = #value; #result })
    }

    /// Its twin `name` for the CPU, for the types with the trait `bound`.
    pub fn running_twin(self, name: &Ident, arity: usize, bound: &TokenStream) -> TokenStream {
        let ((generics, types, link), (operands, _)) =
            (self.signature(arity), operand_names(arity));
        let mut held = types.clone();
        if self.receiver() == Some("by_ref") {
            held[0] = quote!(&__c::Mem<Self, impl __c::Access>);
        }
        let bounds = match self {
            Self::Operation(row) if self.receiver().is_some() => {
                row.bounds(&generics, &quote!(__R))
            }
            Self::Operation(row) => {
                let bounds = row.bounds(&[], &quote!(__R));
                Some(quote!(__A0: __c::Leaves, #bounds))
            }
            Self::Constant { .. } => Some(quote!(__R: __c::Leaves,)),
        };
        let body = self.run(&operands, &quote!(__native), name.span());
        quote! {
            trait __RocBuiltIn: __c::Leaves {
                #[inline(always)]
                fn #name<#(#generics,)* __R>(
                    #(#operands: #held,)*
                    __native: impl ::core::ops::FnOnce(#(#types),*) -> __R,
                    __cx: impl __c::Cx,
                ) -> __c::Outcome<__R> where #link #bounds {
                    #body
                }
            }
            impl<__T: __p::#bound + __c::Leaves> __RocBuiltIn for __T {}
        }
    }
}
