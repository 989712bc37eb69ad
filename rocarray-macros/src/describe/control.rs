//! Blocks, branches, loops and closures.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::BinOp;

use super::{Describer, Piece, optional, optional_node, unzip};
use crate::ast::{Arm, Block, Closure, Expr, For, Label, Message, Statement};

impl Describer<'_> {
    pub(super) fn block(&mut self, block: &Block) -> Piece {
        let Block { items, statements, tail, is_unsafe } = block;
        let ((trees, probed), tail) = self.among(items, |this| {
            let statements: Vec<_> = statements.iter().map(|one| this.statement(one)).collect();
            (unzip(statements), this.optional(tail.as_deref()))
        });
        let (tail_tree, tail) = (optional_node(tail.as_ref()), tail.map(|tail| tail.probed));
        let keyword = is_unsafe.then(|| quote!(unsafe));
        Piece::new(
            quote!(__p::Expr::Block(&[#(#trees),*], #tail_tree)),
            quote!((#keyword { #(#items)* #(#probed)* #tail })),
        )
    }

    fn statement(&mut self, statement: &Statement) -> Piece {
        let (pattern, value, otherwise) = match statement {
            Statement::Let { pattern, value, otherwise } => (pattern, value, otherwise),
            Statement::Expr(expr) => {
                let Piece { tree, probed } = self.expr(expr);
                return Piece::new(quote!(__p::Stmt::Expr(#tree)), quote!(#probed;));
            }
        };
        let [value, otherwise] = [value, otherwise].map(|expr| self.optional(expr.as_ref()));
        let (Piece { tree, probed }, probes) = self.pattern(pattern);
        let [value_tree, otherwise_tree] =
            [&value, &otherwise].map(|piece| optional(piece.as_ref().map(|piece| &piece.tree)));
        let value = value.map(|Piece { probed, .. }| quote!(= #probed));
        let otherwise = otherwise.map(|Piece { probed, .. }| quote!(else { #probed }));
        Piece::new(
            quote!(__p::Stmt::Let { pattern: #tree, value: #value_tree, otherwise: #otherwise_tree }),
            quote!(let #probed #value #otherwise; #probes),
        )
    }

    /// A condition, whose probed form may be a chain of `let`s.
    fn condition(&mut self, expr: &Expr) -> Piece {
        match expr {
            Expr::Let(pattern, value) => {
                let Piece { tree: value_tree, probed: value } = self.expr(value);
                let (Piece { tree, probed }, probes) = self.pattern(pattern);
                Piece::new(
                    quote!(__p::Expr::Let(&#tree, &#value_tree)),
                    quote!(let #probed = (#value) && { #probes true }),
                )
            }
            Expr::Binary(BinOp::And(_), left, right, ..) => {
                let (trees, sides) = unzip([self.condition(left), self.condition(right)]);
                Piece::new(quote!(__p::Expr::And(#(&#trees),*)), quote!(#(#sides)&&*))
            }
            _ => self.expr(expr),
        }
    }

    /// Probes the type of a construct whose value comes from several places.
    fn joined(&mut self, span: Span, probed: TokenStream) -> (TokenStream, TokenStream) {
        let (slot, probe) = self.type_slot(span);
        (optional(Some(slot)), quote!(#probe.see(#probed)))
    }

    pub(super) fn branch(
        &mut self,
        test: &Expr,
        then: &Expr,
        otherwise: Option<&Expr>,
        span: Span,
    ) -> Piece {
        let (trees, sides) = unzip([self.condition(test), self.expr(then)]);
        let (otherwise, test, then) = (self.optional(otherwise), &sides[0], &sides[1]);
        let (otherwise_tree, probed) =
            (optional_node(otherwise.as_ref()), quote!(if #test { #then }));
        let (slot, probed) = match otherwise.map(|otherwise| otherwise.probed) {
            Some(otherwise) => self.joined(span, quote!(#probed else { #otherwise })),
            None => (optional(None::<usize>), quote!((#probed))),
        };
        Piece::new(quote!(__p::Expr::If(#(&#trees,)* #otherwise_tree, #slot)), probed)
    }

    pub(super) fn match_arms(&mut self, value: &Expr, arms: &[Arm], span: Span) -> Piece {
        let Piece { tree: value_tree, probed: value } = self.expr(value);
        let (trees, arms) = unzip(arms.iter().map(|arm| self.arm(arm)).collect::<Vec<_>>());
        let (slot, probed) = self.joined(span, quote_spanned!(span=> match #value { #(#arms)* }));
        Piece::new(quote!(__p::Expr::Match(&#value_tree, &[#(#trees),*], #slot)), probed)
    }

    fn arm(&mut self, Arm { pattern, guard, body }: &Arm) -> Piece {
        let (Piece { tree, probed }, probes) = self.pattern(pattern);
        let guard = self.optional(guard.as_ref());
        let guard_tree = optional(guard.as_ref().map(|guard| &guard.tree));
        let guard = guard.map(|Piece { probed, .. }| quote!(if #probed));
        let Piece { tree: body_tree, probed: body } = self.expr(body);
        Piece::new(
            quote!(__p::Arm { pattern: #tree, guard: #guard_tree, body: #body_tree }),
            quote!(#probed #guard => { #probes #body }),
        )
    }

    pub(super) fn labelled(&mut self, label: &Label, body: &Expr, repeats: bool) -> Piece {
        let (Piece { mut tree, probed }, name) = (self.expr(body), label.lifetime());
        let keyword = repeats.then(|| quote!(loop));
        if repeats {
            tree = quote!(__p::Expr::Loop(&#tree));
        }
        let (slot, probed) = self.joined(label.span, quote!(#name: #keyword { #probed }));
        let number = label.number;
        Piece::new(quote!(__p::Expr::Labelled(#number, &#tree, #slot)), probed)
    }

    pub(super) fn for_loop(&mut self, For { label, pattern, source, body, unroll }: &For) -> Piece {
        let Piece { tree: source_tree, probed: source } = self.expr(source);
        let (Piece { tree: pattern_tree, probed: pattern }, probes) = self.pattern(pattern);
        let (Piece { tree, probed }, unroll) = (self.expr(body), optional(*unroll));
        let (number, name) = (label.number, label.lifetime());
        let tree = quote!(__p::Expr::For(&#pattern_tree, &#source_tree, &#tree, #unroll));
        Piece::new(
            quote!(__p::Expr::Labelled(#number, &#tree, __p::None)),
            quote!((#name: for #pattern in #source { #probes #probed })),
        )
    }

    /// The closure, and another with the same signature and no code.
    pub(super) fn closure(&mut self, closure: &Closure) -> (Piece, TokenStream) {
        let Closure { params, output, body, captures, moves, span } = closure;
        let (mut trees, mut inputs, mut seen, mut bindings) = (vec![], vec![], vec![], vec![]);
        for param in params {
            let ((pattern, ty), name, probe) = (param.split(), self.name(*span), self.probe(*span));
            let (Piece { tree, probed }, probes) = self.pattern(pattern);
            trees.push(tree);
            inputs.push(ty.map_or(quote!(#name), |ty| quote!(#name: #ty)));
            seen.push(quote!(#probe.see(#name);));
            bindings.push(quote!(let #probed = #name; #probes));
        }
        let (Piece { tree, probed }, (slot, result)) = (self.expr(body), self.type_slot(*span));
        let output = output.as_ref().map(|ty| quote!(-> #ty));
        let with_body = |body| quote!((|#(#inputs),*| #output { __p::never(); #(#seen)* #body }));
        let tree = quote!(__p::Expr::Closure(&__p::Closure {
            params: &[#(#trees),*], body: #tree, result: #slot, captures: &[#(#captures),*], moves: #moves
        }));
        let probed = with_body(quote!(#(#bindings)* #result.see(#probed)));
        (Piece::new(tree, probed), with_body(quote!(#result.value())))
    }

    pub(super) fn message(&mut self, message: &Message, panics: bool) -> Piece {
        let (Message { formatter, site, .. }, (trees, operands)) =
            (message, self.exprs(&message.operands));
        let tree =
            quote!(__p::Message { operands: &[#(#trees),*], format: #formatter, site: #site });
        let (kind, end) =
            if panics { (quote!(Panic), quote!(__p::never())) } else { (quote!(Print), quote!()) };
        Piece::new(quote!(__p::Expr::#kind(#tree)), quote!(({ #(let _ = &#operands;)* #end })))
    }
}
