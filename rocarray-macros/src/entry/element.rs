//! `roc_fn!`: a closure that array expressions call for each element.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Block, ExprClosure, Ident, Pat, ReturnType, Signature, Type, parse_quote};

use crate::describe::{Setting, describe};
use crate::desugar::{self, Surroundings, check_signature};
use crate::root::{allow_lints, private};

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
    let signature: Signature = parse_quote!(#asyncness fn #name(#(#params),*) -> #result);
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
    let function = desugar::function(&signature, &block, Some(&surroundings))?;
    let describe = describe(&signature, &function, Setting::Function);
    let twin = crate::cpu::element_twin(&signature, &function);
    let (patterns, types): (Vec<_>, Vec<_>) = params.iter().map(|p| (&p.pat, &p.ty)).unzip();
    let (allow, private, output) = (allow_lints(), private(), &closure.output);
    Ok(quote!({
        let __roc_original: fn((#(#types,)*)) -> #result = |(#(#patterns,)*)| #output #body;
        #allow
        let __roc_function = unsafe { #private::RocFn::__new(__roc_original, #describe, #twin) };
        __roc_function
    }))
}
