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
mod gate;
mod input;
mod lifetimes;
mod missing;
mod operations;
mod root;
mod signature;
mod site;
mod slice;
mod twin;

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::{ToTokens, quote};
use syn::Item;
use syn::visit_mut::VisitMut;

use input::{Code, Ungroup, cfg, macros, module};

/// Lets a struct or an enum be used in kernels.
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
    let invocation = quote!(#[#private::roc_kernel(#arguments)]);
    let expand = |kernel| entry::kernel::expand(arguments, kernel);
    let expansion =
        Code::read(item.into()).and_then(|kernel| device_code(kernel, invocation, expand));
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Lets kernels call a function, the methods of an `impl` block, a macro, or those of a module. The
/// host still can.
#[proc_macro_attribute]
pub fn roc_device(arguments: TokenStream, item: TokenStream) -> TokenStream {
    root::find("roc_device");
    let (arguments, private) = (Tokens::from(arguments), root::private());
    if arguments.to_string() == "skip" {
        return item;
    }
    let expansion = Code::read(item.into()).and_then(|mut item| {
        let skipped = match item {
            Item::Mod(module) if arguments.is_empty() => return module::mark_items(module),
            Item::Macro(mut definition) if arguments.is_empty() && definition.ident.is_some() => {
                macros::arms::add(&mut definition);
                return Ok(definition.into_token_stream());
            }
            Item::Impl(ref mut block) => module::take_skipped(block),
            _ => None,
        };
        let invocation = quote!(#[#private::roc_device(#arguments)]);
        let items = device_code(item, invocation, |item| entry::device::expand(arguments, item))?;
        Ok(quote!(#items #skipped))
    });
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a closure a function of elements, which runs on any device.
#[proc_macro]
pub fn roc_fn(closure: TokenStream) -> TokenStream {
    root::find("roc_fn");
    let private = root::private();
    let invocation = quote!(#private::roc_fn!());
    let expand =
        |closure| entry::element::expand(&closure).unwrap_or_else(syn::Error::into_compile_error);
    let expansion = Code::read(closure.into()).and_then(|own| device_code(own, invocation, expand));
    let expansion = expansion.unwrap_or_else(syn::Error::into_compile_error);
    quote!({ #expansion }).into()
}

/// Receives the expansions of the user's macros in device code. It is for `rocarray`'s own use.
#[doc(hidden)]
#[proc_macro]
pub fn resume_macros(round: TokenStream) -> TokenStream {
    syn::parse(round).and_then(macros::resume).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Rewrites an item of `s![]`. It is for `rocarray`'s own use.
#[doc(hidden)]
#[proc_macro]
pub fn slice_position(input: TokenStream) -> TokenStream {
    slice::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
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

/// Writes functions of `core` in the kernel language. It is for `rocarray`'s own use.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn core_functions(module: TokenStream, item: TokenStream) -> TokenStream {
    root::find("");
    let (module, item) = (syn::parse_macro_input!(module), syn::parse_macro_input!(item));
    entry::library::expand(&module, item).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Writes the trait `EmptySlots`. It is for `rocarray`'s own use.
#[doc(hidden)]
#[proc_macro]
pub fn empty_slots(_: TokenStream) -> TokenStream {
    entry::slots::empty().into()
}

/// Writes the twins of the methods of numbers. It is for `rocarray`'s own use.
#[doc(hidden)]
#[proc_macro]
pub fn number_twins(copy: TokenStream) -> TokenStream {
    built_in::expand(&syn::parse_macro_input!(copy)).into()
}

/// Expands `code`, or has rustc settle one of its conditions or expand its macros, and then repeat the
/// `invocation`.
fn device_code<T: Code>(
    mut code: T,
    invocation: Tokens,
    expand: impl FnOnce(T) -> Tokens,
) -> syn::Result<Tokens> {
    let mut progress = macros::Progress::new(invocation);
    let branches = cfg::apply(&mut code, |code| progress.again(code))?;
    if let Some(detour) = branches.or_else(|| progress.round(&mut code)) {
        return Ok(detour);
    }
    macros::settle_local_macros(&mut code);
    let has_hints = code.to_token_stream().to_string().contains("unroll");
    Ok(if has_hints { input::without_unroll_hints(expand(code)) } else { expand(code) })
}
