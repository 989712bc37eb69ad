//! Has rustc expand the user's `macro_rules!` inside device code.
//!
//! A macro cannot ask for an expansion. So `#[roc_device]` gives a definition further [`arms`], which
//! hand what they expand to on to another macro. A *round* sends each outermost call through those, in
//! a chain that ends at [`resume`]. That puts the results in place, and starts the next round. Once no
//! call is left, the first macro is invoked again, so every copy of the body has the same expansions.

pub mod arms;
mod calls;
mod fragments;
mod locals;
mod siblings;

use std::collections::BTreeMap;

use proc_macro2::{Delimiter, Group, Literal, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{ExprClosure, Item, LitInt, LitStr};

use super::{Code, cfg, is_punct, parenthesise, regroup};
use calls::{Call, refusal};
use fragments::Forwarder;
pub use locals::settle_local_macros;

/// rustc allows 128 macros inside each other, and each step of a chain is one. The rest are for the
/// macros around device code, and for those in what it expands to.
const MOST_STEPS: usize = 110;
const MOST_CALLS: usize = 10_000;
const TOO_MANY: &str = "the macros in this device code nest too deeply, or are called too often; they \
    may nest about 30 deep, so write a loop or a `#[roc_device]` function in place of some";

/// What one round passes to the next, beside the code.
pub struct Progress {
    /// The first macro's invocation, without the code.
    invocation: TokenStream,
    /// The path of the module that has [`resume`].
    private: TokenStream,
    steps: usize,
    /// The macros whose calls need a step each. All calls of any other share one.
    singly: Vec<String>,
}

impl Progress {
    pub fn new(invocation: TokenStream) -> Self {
        Self { invocation, private: crate::root::private(), steps: 0, singly: Vec::new() }
    }

    fn is_attribute(&self) -> bool {
        self.invocation.clone().into_iter().next().is_some_and(|first| is_punct(&first, '#'))
    }

    /// The first macro's invocation with this code.
    pub fn again(&self, code: TokenStream) -> TokenStream {
        let mut tokens: Vec<_> = self.invocation.clone().into_iter().collect();
        match tokens.pop_if(|_| !self.is_attribute()) {
            Some(TokenTree::Group(empty)) => {
                let input = regroup(&empty, Delimiter::Parenthesis, code);
                self.in_place(quote!(#(#tokens)* #input))
            }
            _ => quote!(#(#tokens)* #code),
        }
    }

    /// Items as they are, and a block in the place of an expression.
    fn in_place(&self, output: TokenStream) -> TokenStream {
        if self.is_attribute() { output } else { quote!({ #output }) }
    }

    /// The path of [`resume`], and its input but for the results.
    fn resumption(&self, code: TokenStream) -> [TokenStream; 2] {
        let Self { invocation, private, steps, singly } = self;
        let input = quote!({ #invocation } { #private } #steps [#(#singly)*] { #code });
        [quote!(#private::resume_macros), input]
    }

    /// A round for the calls in `code`, unless none is left. One that cannot be expanded becomes a
    /// `compile_error!`, so that the rest of the item stands.
    pub fn round(&mut self, code: &mut impl Code) -> Option<TokenStream> {
        let calls = calls::find(code);
        let mut steps = Vec::<Vec<&Call>>::new();
        for call in &calls {
            let shared = steps.iter_mut().find(|step| step[0].key == call.key);
            match shared.filter(|_| !self.singly.contains(&call.key)) {
                Some(step) => step.push(call),
                None => steps.push(vec![call]),
            }
        }
        let mut forwarder = Forwarder::new(calls.iter().map(|call| &call.arguments));
        self.steps += 1 + forwarder.steps() + steps.len();
        if calls.is_empty() {
            return None;
        }
        if self.steps > MOST_STEPS || calls.len() > MOST_CALLS {
            // rustc shows equal errors once.
            let mut error = None;
            calls::replace(code, &mut |_, call| {
                Some(error.get_or_insert_with(|| refusal(call, TOO_MANY)).clone())
            });
            return None;
        }
        let [mut path, mut input] =
            self.resumption(code.to_token_stream()).map(|tokens| forwarder.plain(tokens));
        let mut definitions = BTreeMap::new();
        for step in steps.iter().rev() {
            let list = step.iter().map(|call| {
                let number = Literal::usize_unsuffixed(call.number);
                let arguments = forwarder.with_fragments(call.arguments.clone());
                quote!(#number (#arguments))
            });
            let (key, list) = (arms::key(step[0].span), list.collect::<TokenStream>());
            input = quote!(#key [#list] { #path } { #input });
            path = forwarder.plain(step[0].path.clone());
            if let Some(rules) = &step[0].local_rules {
                definitions.entry(&step[0].key).or_insert_with(|| {
                    let (name, arms) = (&step[0].path, arms::hidden(rules.clone()));
                    quote!(macro_rules! #name { #arms })
                });
            }
        }
        let (definitions, chain) =
            (definitions.values(), forwarder.finish(quote!(#path! { #input })));
        Some(self.in_place(quote!(#(#definitions)* #chain)))
    }
}

/// The input of [`resume`].
pub struct Round {
    progress: Progress,
    code: TokenStream,
    /// By the number of its call. `None` if no rule matches.
    expansions: BTreeMap<usize, Option<TokenStream>>,
    /// A call from each shared step in which some call did not match the first rule.
    unshared: Vec<usize>,
}

impl Parse for Round {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let inside = || input.parse::<Group>().map(|group| group.stream());
        let number = |token: TokenTree| syn::parse2::<LitInt>(token.into())?.base10_parse();
        let (invocation, private, steps) = (inside()?, inside()?, number(input.parse()?)?);
        let singly =
            inside()?.into_iter().map(|key| Ok(syn::parse2::<LitStr>(key.into())?.value()));
        let singly = singly.collect::<syn::Result<_>>()?;
        let progress = Progress { invocation, private, steps, singly };
        let (code, mut expansions, mut unshared) = (inside()?, BTreeMap::new(), Vec::new());
        while !input.is_empty() {
            match input.parse()? {
                TokenTree::Group(unmatched) => match &Vec::from_iter(unmatched.stream())[..] {
                    [only, _] => drop(expansions.insert(number(only.clone())?, None)),
                    [first, ..] => unshared.push(number(first.clone())?),
                    [] => {}
                },
                token => drop(expansions.insert(number(token)?, Some(inside()?))),
            }
        }
        Ok(Self { progress, code, expansions, unshared })
    }
}

/// Ends a round.
pub fn resume(round: Round) -> syn::Result<TokenStream> {
    match round.progress.is_attribute() {
        true => resume_in::<Item>(round),
        false => resume_in::<ExprClosure>(round),
    }
}

fn resume_in<T: Code>(round: Round) -> syn::Result<TokenStream> {
    let Round { mut progress, code, mut expansions, unshared } = round;
    let mut code: T = syn::parse2(code)?;
    let calls = calls::find(&mut code);
    let mut shared = BTreeMap::<_, Vec<_>>::new();
    for call in &calls {
        if let Some(Some(expansion)) = expansions.get_mut(&call.number) {
            *expansion = fragments::receive(std::mem::take(expansion), &call.arguments);
            if !progress.singly.contains(&call.key) {
                shared.entry(&call.key).or_default().push((call, expansion.clone()));
            }
        }
    }
    progress.singly.extend(unshared.iter().map(|&number| calls[number].key.clone()));
    for (key, step) in shared.into_iter().filter(|(_, step)| siblings::may_interfere(step)) {
        expansions.retain(|&number, _| step.iter().all(|(call, _)| call.number != number));
        progress.singly.push(key.clone());
    }
    calls::replace(&mut code, &mut |number, call| {
        let unmatched = || refusal(call, "no rule of this macro matches these arguments");
        Some(expansions.remove(&number)?.unwrap_or_else(unmatched))
    });
    progress.steps += 1;
    let resume = |code| {
        let [path, input] = progress.resumption(code);
        progress.in_place(quote!(#path! { #input }))
    };
    if let Some(branches) = cfg::apply(&mut code, resume)? {
        return Ok(progress.in_place(branches));
    }
    progress.steps -= 1;
    Ok(progress.round(&mut code).unwrap_or_else(|| {
        progress.again(parenthesise(fragments::release(code.into_token_stream())))
    }))
}
