//! The macros behind rocarray kernels. Use them through the `rocarray` crate.
//!
//! Each macro's [`input`] goes through [`desugar`] into the core language of [`ast`]. From that,
//! [`describe`] writes the tree for GPUs and [`cpu`] the copy for the CPU, and [`entry`] puts both
//! beside the code as it was written.
#![allow(rustdoc::private_intra_doc_links, reason = "a macro crate can export only its macros")]

mod ast;
mod built_in;
mod cpu;
mod derive;
mod describe;
mod desugar;
mod entry;
mod input;
mod operations;
mod root;
mod signature;
mod site;
mod twin;

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::{ToTokens, quote};
use syn::parse::Parse;
use syn::visit_mut::VisitMut;

use input::{Ungroup, cfg};

/// Lets a struct, or an enum without fields, be used in kernels.
#[proc_macro_derive(DeviceStruct, attributes(__roc_derives))]
pub fn derive_device_struct(input: TokenStream) -> TokenStream {
    root::find("DeviceStruct");
    let mut input = syn::parse_macro_input!(input);
    Ungroup.visit_derive_input_mut(&mut input);
    derive::device_struct(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a function a kernel: calling it gives a launch, which runs its body on a device.
#[proc_macro_attribute]
pub fn roc_kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    root::find("roc_kernel");
    let (arguments, private) = (input::parenthesise(arguments.into()), root::private());
    let again = |item| quote!(#[#private::roc_kernel(#arguments)] #item);
    let expand = |item| entry::kernel::expand(arguments.clone(), item);
    device_code(item, <dyn VisitMut>::visit_item_fn_mut, again, expand).into()
}

/// Lets kernels call a function, or the methods of an `impl` block. The host still can.
#[proc_macro_attribute]
pub fn roc_device(arguments: TokenStream, item: TokenStream) -> TokenStream {
    root::find("roc_device");
    let (arguments, private) = (Tokens::from(arguments), root::private());
    let again = |item| quote!(#[#private::roc_device(#arguments)] #item);
    let expand = |item| entry::device::expand(arguments.clone(), item);
    device_code(item, <dyn VisitMut>::visit_item_mut, again, expand).into()
}

/// Makes a closure a function of elements, which runs on any device.
#[proc_macro]
pub fn roc_fn(closure: TokenStream) -> TokenStream {
    root::find("roc_fn");
    let private = root::private();
    let again = |closure| quote!({ #private::roc_fn!(#closure) });
    let expand =
        |closure| entry::element::expand(&closure).unwrap_or_else(syn::Error::into_compile_error);
    let expansion = device_code(closure, <dyn VisitMut>::visit_expr_closure_mut, again, expand);
    quote!({ #expansion }).into()
}

/// Passes the table of operations to a `macro_rules!` macro. It is for `rocarray`'s own use.
///
/// `operations!(callback)` passes every row as the table has it. `operations!(callback, a, b)`
/// passes `Variant name (a's value) (b's value)` for each row that has column `a`, and fails if
/// such a row lacks `b`. A row's `kind` counts as a column there.
#[doc(hidden)]
#[proc_macro]
pub fn operations(input: TokenStream) -> TokenStream {
    operations::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Writes the twins of the methods of numbers. It is for `rocarray`'s own use.
#[doc(hidden)]
#[proc_macro]
pub fn number_twins(copy: TokenStream) -> TokenStream {
    built_in::expand(&syn::parse_macro_input!(copy)).into()
}

/// Expands an input, or has rustc settle one of its conditions and invoke the macro `again`. `visit`
/// passes the input to a visitor.
fn device_code<T: Parse + ToTokens>(
    input: TokenStream,
    visit: fn(&mut (dyn VisitMut + 'static), &mut T),
    again: impl Fn(Tokens) -> Tokens,
    expand: impl FnOnce(T) -> Tokens,
) -> Tokens {
    let mut parsed = match syn::parse2(input::prepare_groups(input.into())) {
        Ok(parsed) => parsed,
        Err(error) => return error.into_compile_error(),
    };
    visit(&mut Ungroup, &mut parsed);
    let tokens = parsed.to_token_stream();
    if let Some(branches) = cfg::branch(&tokens, again) {
        return branches;
    }
    if cfg::has_disabled(&tokens) {
        visit(&mut cfg::Strip, &mut parsed);
        if let Err(error) = cfg::check_stripped(|leftover| visit(leftover, &mut parsed)) {
            return error.into_compile_error();
        }
    }
    let (has_hints, expansion) = (tokens.to_string().contains("unroll"), expand(parsed));
    if has_hints { input::without_unroll_hints(expansion) } else { expansion }
}
