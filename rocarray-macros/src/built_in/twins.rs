//! Writes the twins of the methods of numbers, for `rocarray` itself to compile.
//!
//! rustc then finds them as it finds a user's twins, and in Rust's order: a number's inherent method
//! first, then the user's, then one from a trait such as `Float`.

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;

use super::{CLASSES, operand_names};
use crate::operations::{ROWS, Row};
use crate::twin::Twin;

/// Expands `number_twins!(describe)` or `number_twins!(cpu)`.
pub fn expand(copy: &Ident) -> TokenStream {
    let describes = copy == "describe";
    let (mut inherent, mut provided) = (BTreeMap::new(), BTreeMap::new());
    for row in ROWS.iter().filter(|row| row.kind == "method") {
        let bits =
            CLASSES.iter().enumerate().filter(|(_, (class, _))| row.inherent.contains(class));
        let classes: usize = bits.map(|(bit, _)| 1 << bit).sum();
        if classes != 0 {
            inherent.entry(classes).or_insert_with(Vec::new).push(row);
        }
        for &name in row.traits {
            provided.entry(name).or_insert_with(Vec::new).push(row);
        }
    }
    let twin = if describes { describing } else { running };
    let subject = if describes { quote!(Subject) } else { quote!(Value) };
    let mut items = TokenStream::new();
    for (&classes, rows) in &inherent {
        let methods = rows.iter().map(|row| twin(row, None));
        items.extend(quote!(impl<T: Among<#classes>> #subject<T> { #(pub #methods)* }));
        if describes {
            items.extend(members(classes));
        }
    }
    if !describes {
        // The twin only calls the method that rustc finds, so one serves every trait.
        let rows = ROWS.iter().filter(|row| row.kind == "method" && !row.traits.is_empty());
        let methods = rows.map(|row| running(row, Some("Traits")));
        items.extend(quote! {
            pub trait ThroughTraits: Leaves { #(#methods)* }
            impl<T: Leaves + Referent> ThroughTraits for T {}
        });
        provided.clear();
    }
    for (&name, rows) in &provided {
        let (owner, twins) = (format_ident!("{name}"), format_ident!("Through{name}"));
        let (methods, target) = (rows.iter().map(|row| twin(row, Some(name))), target(name));
        let bound = if name == "Into" { quote!(Described + Referent) } else { quote!(DeviceValue) };
        let (params, arguments) = (target.as_ref().map(|ty| quote!(#ty: Described)), &target);
        let params = if name == "AsPrimitive" { Some(quote!(R: DeviceValue)) } else { params };
        items.extend(quote! {
            pub trait #twins<#params>: #bound { #(#methods)* }
            impl<T: #bound + #owner<#arguments>, #params> #twins<#arguments> for T {}
        });
    }
    let names = provided.keys().copied().chain((!describes).then_some("Traits"));
    let traits = names.map(|name| format_ident!("Through{name}"));
    let ignored = ROWS.iter().filter(|row| row.kind == "method" && !describes).map(|row| {
        let (name, rest) = (format_ident!("{}", row.name), vec![quote!(_: ()); row.arity() - 1]);
        quote!(impl Ignored { pub fn #name(self #(, #rest)*) {} })
    });
    quote! {
        #items
        #(#ignored)*
        pub mod through_traits { pub use super::{#(#traits as _),*}; }
    }
}

/// Implements `Among<classes>` for each type in those classes.
fn members(classes: usize) -> TokenStream {
    let chosen = CLASSES.iter().enumerate().filter(|(bit, _)| classes >> bit & 1 == 1);
    let impls = chosen.map(|(_, (class, types))| {
        let types = types.iter().map(|ty| format_ident!("{ty}"));
        match *class {
            "Complex" => quote!(impl<T: Leaves + Copy + 'static> Among<#classes> for Complex<T> {
                type UnlessComplex = ByRef;
            }),
            _ => quote!(#(impl Among<#classes> for #types { type UnlessComplex = ByValue; })*),
        }
    });
    impls.collect()
}

/// For a conversion trait, its parameter, which is the method's result.
fn target(owner: &str) -> Option<TokenStream> {
    matches!(owner, "Into" | "AsPrimitive").then(|| quote!(R))
}

/// The twin's `self`. Method lookup tries `self`, `&self` and `&mut self` in that order. A user's describing
/// twins take `self`, and those for the CPU `&self`. `Signed` comes last, since some types have `Float` too.
fn receiver(owner: Option<&str>) -> TokenStream {
    match owner {
        None => quote!(self),
        Some("Signed" | "Traits") => quote!(&mut self),
        Some(_) => quote!(&self),
    }
}

fn describing(row: &Row, owner: Option<&str>) -> TokenStream {
    let name = Twin::DescribeMethod.of(&format_ident!("{}", row.name));
    let position = match owner {
        None if row.receiver == "by_ref" || row.column("by_ref_on").is_some() => {
            quote!(T::UnlessComplex)
        }
        Some("Zero" | "One" | "Signed" | "ToPrimitive") => quote!(ByRef),
        _ => quote!(ByValue),
    };
    let is_imported = owner.is_some_and(|owner| row.imported_traits().iter().any(|t| t == owner));
    let origin = if is_imported { quote!(Imported) } else { quote!(Certain) };
    let result = owner.and_then(target).is_none().then(|| quote!(R));
    let (receiver, is_max) = (receiver(owner), row.name == "max");
    let describer = if owner == Some("Ord") && row.is_extreme() {
        quote!(Extreme<#is_max>)
    } else {
        row.describer()
    };
    quote!(fn #name<A, #result>(#receiver, _: A, _: R) -> Found<#describer, #position, #origin> {
        never()
    })
}

fn running(row: &Row, owner: Option<&str>) -> TokenStream {
    let name = Twin::RunMethod.of(&format_ident!("{}", row.name));
    let (operands, types) = operand_names(row.arity());
    let (first, rest, types) = (&operands[0], &operands[1..], &types[1..]);
    let (this, value) = match owner {
        None => (quote!(T), quote!(self.0)),
        Some(_) if row.is_open() => (quote!(Self), quote!(peek(Mem::from_ref(self), __cx))),
        Some(_) => (quote!(Self), quote!(of_library(peek(Mem::from_ref(self), __cx)))),
    };
    let result = owner.and_then(target).is_none().then(|| quote!(R));
    let (receiver, bounds) = (receiver(owner), row.bounds(types, &quote!(R)));
    let body = row.run(&operands, &quote!(native(#(#operands),*)));
    quote!(fn #name<#(#types,)* #result>(
        #receiver,
        this: &Mem<#this, impl Access>,
        #(#rest: #types,)*
        native: impl FnOnce(#this, #(#types),*) -> R,
        __cx: impl Cx,
    ) -> Outcome<R> where #bounds {
        touch(&this, __cx);
        let #first = #value;
        #body
    })
}
