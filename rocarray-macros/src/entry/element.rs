//! `roc_fn!`: a closure that array expressions call for each element.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Block, ExprClosure, Ident, Member, Pat, ReturnType, Signature, Type, parse_quote};

use crate::describe::{Setting, describe};
use crate::desugar::captures::{Place, shields};
use crate::desugar::{self, Surroundings, check_signature};
use crate::input::is_same_name;
use crate::root::{allow_lints, hidden, private};

const MAX_PARAMS: usize = 4;

pub fn expand(closure: &ExprClosure) -> syn::Result<TokenStream> {
    let params = closure.inputs.iter().map(|input| match input {
        Pat::Type(typed) => Ok(typed),
        _ => Err(syn::Error::new_spanned(input, "write this parameter's type, as in `|x: f32|`")),
    });
    let params = params.collect::<syn::Result<Vec<_>>>()?;
    if !(1..=MAX_PARAMS).contains(&params.len()) {
        let message = format!("a function of elements takes 1 to {MAX_PARAMS} of them");
        return Err(syn::Error::new(closure.or1_token.span, message));
    }
    let result = match &closure.output {
        ReturnType::Default => parse_quote!(_),
        ReturnType::Type(_, ty) => Type::clone(ty),
    };
    let name = Ident::new("roc_fn", closure.or1_token.span);
    let (asyncness, body) = (closure.asyncness, &closure.body);
    let mut signature: Signature = parse_quote!(#asyncness fn #name(#(#params),*) -> #result);
    let block: Block = parse_quote!({ #body });
    check_signature(&signature)?;

    // The generics around a macro are hidden from it, so it goes by their customary names. A wrong
    // guess leaves a call such as `T::zero()` without a twin, which does not compile.
    let type_params = params.iter().filter_map(|param| match &*param.ty {
        Type::Path(path) => {
            path.path.get_ident().filter(|name| name.to_string().len() == 1).cloned()
        }
        _ => None,
    });
    let surroundings = Surroundings { type_params: type_params.collect(), ..Default::default() };
    let (mut function, mut places) =
        desugar::capturing(&signature, &block, &surroundings, Vec::new())?;
    if places.iter().any(|whole| places.iter().any(|part| whole.surrounds(part))) {
        (function, places) = desugar::capturing(&signature, &block, &surroundings, places)?;
    }

    let (allow, private, output) = (allow_lints(), private(), &closure.output);
    let numbered = |name: &str| -> Vec<_> {
        let each = |(number, place): (_, &Place)| {
            hidden(&format!("__roc_{name}_{number}"), place.root.span())
        };
        places.iter().enumerate().map(each).collect()
    };
    let (copies, kinds) = (numbered("copy"), numbered("capture"));
    let takes = places.iter().map(|Place { root, fields }| {
        quote_spanned!(root.span()=> #private::capture(&#root #(.#fields)*))
    });
    let list = copies.iter().rfold(quote!(()), |rest, copy| quote!((#copy, #rest)));
    let forms = |method: TokenStream| -> Vec<_> {
        kinds.iter().zip(&copies).map(|(kind, copy)| quote!(#kind.#method(#copy))).collect()
    };
    let twins = crate::cpu::element_twin(&signature, &function, &list, &forms(quote!(on_cpu)));
    signature.inputs.extend(places.iter().map(|_| -> syn::FnArg { parse_quote!(_: _) }));
    let describe = describe(&signature, &function, Setting::Element(&kinds));

    let (patterns, types): (Vec<_>, Vec<_>) = params.iter().map(|p| (&p.pat, &p.ty)).unzip();
    let (shields, bindings) =
        (shields(&places, &function), rebind(&places, forms(quote!(on_host))));
    let mut body = body.to_token_stream();
    if places.iter().any(|place| place.root == "self") {
        body = without_self(body);
    }
    let arguments = hidden("__roc_arguments", Span::call_site());
    Ok(quote!({
        #(let (#copies, #kinds) = #takes;)*
        let __roc_values = #list;
        let __roc_original = #private::host_form(&__roc_values, move |#arguments: (#(#types,)*), #list| {
            #shields
            #bindings
            let __roc_closure = |(#(#patterns,)*): (#(#types,)*)| #output #body;
            __roc_closure(#arguments)
        });
        #allow
        let __roc_function = unsafe {
            #private::RocFn::<(#(#types,)*), #result>::__new(
                __roc_values, ::core::file!(), __roc_original, move #describe, #(#twins,)*
            )
        };
        __roc_function
    }))
}

/// Statements after which the body as written finds these values in these places. A variable of which
/// only fields are captured becomes a struct of those.
fn rebind(places: &[Place], values: Vec<TokenStream>) -> TokenStream {
    let mut rest: Vec<_> = places.iter().zip(values).collect();
    let mut statements = TokenStream::new();
    while let Some(&(Place { root, .. }, _)) = rest.first() {
        let (own, others) = rest.into_iter().partition(|one| is_same_name(&one.0.root, root));
        let (name, value) = (without_self(quote!(#root)), stand_in(own, 0));
        statements.extend(quote!(#[allow(non_snake_case)] let #name = #value;));
        rest = others;
    }
    statements
}

/// A value with the fields that these places have after their first `depth`, which they share.
fn stand_in(mut parts: Vec<(&Place, TokenStream)>, depth: usize) -> TokenStream {
    let (mut names, mut values) = (Vec::new(), Vec::new());
    while let Some((first, value)) = parts.first() {
        let Some(member) = first.fields.get(depth) else { return value.clone() };
        let (own, others) = parts.into_iter().partition(|one| one.0.fields[depth] == *member);
        match member {
            Member::Named(name) => {
                names.push(name);
                values.push(stand_in(own, depth + 1));
            }
            Member::Unnamed(position) => {
                let position = position.index as usize;
                values.resize(values.len().max(position + 1), quote!(()));
                values[position] = stand_in(own, depth + 1);
            }
        }
        parts = others;
    }
    if names.is_empty() {
        return quote!((#(#values,)*));
    }
    let types: Vec<_> = (0..names.len()).map(|number| format_ident!("F{number}")).collect();
    quote!({
        #[derive(::core::clone::Clone, ::core::marker::Copy)]
        #[allow(non_snake_case)]
        struct Captured<#(#types),*> { #(#names: #types),* }
        Captured { #(#names: #values),* }
    })
}

/// Renames the variable `self`, which `let` cannot bind.
fn without_self(tokens: TokenStream) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let is_path = |position: usize| matches!(tokens.get(position + 1), Some(TokenTree::Punct(next)) if next.as_char() == ':');
    let renamed = tokens.iter().enumerate().map(|(position, token)| match token {
        TokenTree::Ident(name) if name == "self" && !is_path(position) => {
            hidden("this", name.span()).into()
        }
        TokenTree::Group(group) => {
            let mut new = Group::new(group.delimiter(), without_self(group.stream()));
            new.set_span(group.span());
            new.into()
        }
        _ => token.clone(),
    });
    renamed.collect()
}
