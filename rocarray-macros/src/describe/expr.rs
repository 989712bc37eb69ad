//! Operators, places and literals.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Member, RangeLimits, UnOp};

use super::pattern::member_name;
use super::{Describer, Piece, optional, optional_node, unzip};
use crate::ast::Expr;
use crate::site::Site;

/// The tree's name for an operator, or for the one that it assigns with.
fn operator(op: BinOp) -> Option<TokenStream> {
    macro_rules! table {
        ($($name:ident $($assign:ident)?),*) => {
            match op {
                $(BinOp::$name(_) $(| BinOp::$assign(_))? => Some(quote!(__p::BinOp::$name)),)*
                _ => None,
            }
        };
    }
    table!(
        Add AddAssign, Sub SubAssign, Mul MulAssign, Div DivAssign, Rem RemAssign,
        BitAnd BitAndAssign, BitOr BitOrAssign, BitXor BitXorAssign, Shl ShlAssign, Shr ShrAssign,
        Eq, Ne, Lt, Le, Gt, Ge
    )
}

impl Describer<'_> {
    pub(super) fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> (Vec<TokenStream>, Vec<TokenStream>) {
        unzip(exprs.into_iter().map(|expr| self.expr(expr)).collect::<Vec<_>>())
    }

    pub(super) fn optional(&mut self, expr: Option<&Expr>) -> Option<Piece> {
        expr.map(|expr| self.expr(expr))
    }

    // Each arm is one call, which keeps this frame small: it recurs as deeply as the code nests.
    pub(super) fn expr(&mut self, expr: &Expr) -> Piece {
        match expr {
            Expr::Binary(op, left, right, site) => self.binary(*op, left, right, site),
            Expr::Block(block) => self.block(block),
            Expr::If(test, then, otherwise, span) => {
                self.branch(test, then, otherwise.as_deref(), *span)
            }
            Expr::Match(value, arms, span) => self.match_arms(value, arms, *span),
            Expr::Labelled(label, body) => self.labelled(label, body, false),
            Expr::Loop(label, body) => self.labelled(label, body, true),
            Expr::For(each) => self.for_loop(each),
            Expr::Closure(closure) => self.closure(closure).0,
            Expr::Call(call) => self.call(call),
            Expr::Method(call) => self.method(call),
            Expr::Panic(message) => self.message(message, true),
            Expr::Print(message) => self.message(message, false),
            Expr::Compound(op, place, value, site) => self.compound(*op, place, value, site),
            Expr::Array(..) | Expr::Repeat(..) | Expr::Struct(..) | Expr::Construct(..) => {
                self.aggregate(expr)
            }
            _ => self.simple(expr),
        }
    }

    fn simple(&mut self, expr: &Expr) -> Piece {
        let (tree, probed) = match expr {
            Expr::Literal(value) | Expr::Constant(value) => {
                let (slot, name) = self.constant(value);
                (quote!(Constant(#slot)), quote!(#name))
            }
            Expr::Local(variable, span) => {
                let name = self.variables[*variable].at(*span);
                (quote!(Local(#variable)), quote!(#name))
            }
            Expr::Unary(op, operand, site) => {
                let Piece { tree, probed } = self.expr(operand);
                let tree = match op {
                    UnOp::Not(_) => quote!(Not(&#tree)),
                    _ => quote!(Negate(&#tree, #site)),
                };
                (tree, quote!((#op #probed)))
            }
            Expr::Deref(reference, site) => {
                let Piece { tree, probed } = self.expr(reference);
                (quote!(Deref(&#tree)), quote_spanned!(site.span=> (*#probed)))
            }
            Expr::Borrow(target, mutable, span) => {
                let (Piece { tree, probed }, keyword) =
                    (self.expr(target), mutable.then(|| quote!(mut)));
                (quote!(Borrow(&#tree, #mutable)), quote_spanned!(*span=> (&#keyword #probed)))
            }
            Expr::Assign(place, value, site) => {
                let (trees, sides) = self.exprs([&**place, value]);
                (quote!(Assign(#(&#trees),*)), quote_spanned!(site.span=> (#(#sides)=*)))
            }
            Expr::Cast(operand, ty) => {
                let (Piece { tree, probed }, (slot, probe)) =
                    (self.expr(operand), self.type_slot(ty.span()));
                (quote!(Cast(&#tree, #slot)), quote!(#probe.see(#probed as #ty)))
            }
            Expr::Field(base, member, _) => {
                let (Piece { tree, probed }, name) = (self.expr(base), member_name(member));
                (quote!(Field(&#tree, #name)), quote!((#probed.#member)))
            }
            Expr::Index(base, index, site) => {
                let (base, index) = (self.expr(base), self.expr(index));
                let [trees, sides] = [[base.tree, index.tree], [base.probed, index.probed]];
                let [base, index] = sides;
                (quote!(Index(#(&#trees,)* #site)), quote_spanned!(site.span=> #base[#index]))
            }
            Expr::Range(start, limits, end) => {
                let bounds = [start, end].map(|bound| self.optional(bound.as_deref()));
                let [start, end] = bounds.each_ref().map(|bound| optional_node(bound.as_ref()));
                let inclusive = matches!(limits, RangeLimits::Closed(_));
                let tree = quote!(Range { start: #start, end: #end, inclusive: #inclusive });
                let [start, end] = bounds.map(|bound| bound.map(|bound| bound.probed));
                (tree, quote!((#start #limits #end)))
            }
            Expr::Iterate(source, span) => {
                let Piece { tree, probed } = self.expr(source);
                let probed = quote_spanned!(*span=> ::core::iter::IntoIterator::into_iter(#probed));
                (quote!(Iterate(&#tree)), probed)
            }
            Expr::Tuple(parts) => {
                let (trees, parts) = self.exprs(parts);
                (quote!(Tuple(&[#(#trees),*])), quote!((#(#parts,)*)))
            }
            Expr::Break(label, value) => {
                let (number, name, value) =
                    (label.number, label.lifetime(), self.optional(value.as_deref()));
                let (tree, value) =
                    (optional_node(value.as_ref()), value.map(|value| value.probed));
                (quote!(Break(#number, #tree)), quote!((break #name #value)))
            }
            Expr::Return(value) => {
                let value = self.optional(value.as_deref());
                let (tree, value) =
                    (optional_node(value.as_ref()), value.map(|value| value.probed));
                (quote!(Break(0, #tree)), quote!((return #value)))
            }
            Expr::Apply(closure, args) => {
                let (Piece { tree, probed }, (trees, args)) =
                    (self.expr(closure), self.exprs(args));
                (quote!(Apply(&#tree, &[#(#trees),*])), quote!(#probed(#(#args),*)))
            }
            Expr::Text(text) => (quote!(Text(#text)), quote!(#text)),
            _ => unreachable!("`expr` and `condition` take the other kinds"),
        };
        Piece::new(quote!(__p::Expr::#tree), probed)
    }

    fn aggregate(&mut self, expr: &Expr) -> Piece {
        let record = |names: Vec<String>, trees: Vec<TokenStream>, rest| quote!(fields: &[#((#names, #trees)),*], rest: #rest);
        match expr {
            Expr::Array(parts, span) => {
                let ((trees, parts), (slot, probe)) = (self.exprs(parts), self.type_slot(*span));
                Piece::new(
                    quote!(__p::Expr::Array(&[#(#trees),*], #slot)),
                    quote!(#probe.see([#(#parts),*])),
                )
            }
            Expr::Repeat(part, len, span) => {
                let (Piece { tree, probed }, (slot, probe)) =
                    (self.expr(part), self.type_slot(*span));
                Piece::new(
                    quote!(__p::Expr::Repeat(&#tree, #slot)),
                    quote!(#probe.see([#probed; #len])),
                )
            }
            Expr::Struct(path, fields, rest) => {
                let (trees, values) = self.exprs(fields.iter().map(|(_, value)| value));
                let members: Vec<&Member> = fields.iter().map(|(member, _)| member).collect();
                let (rest, (slot, probe)) =
                    (self.optional(rest.as_deref()), self.type_slot(path.span()));
                let names = members.iter().map(|member| member_name(member)).collect();
                let tree = record(names, trees, optional_node(rest.as_ref()));
                let rest = rest.map(|Piece { probed, .. }| quote!(..#probed));
                Piece::new(
                    quote!(__p::Expr::Struct { ty: #slot, #tree }),
                    quote!(#probe.see(#path { #(#members: #values,)* #rest })),
                )
            }
            Expr::Construct(path, args) => {
                let ((trees, args), (slot, probe)) =
                    (self.exprs(args), self.type_slot(path.span()));
                let names = (0..args.len()).map(|position| position.to_string()).collect();
                let tree = record(names, trees, optional_node(None));
                // Only a constructor can be a pattern too.
                let check = quote!(if let #path(..) = #probe.value() {});
                Piece::new(
                    quote!(__p::Expr::Struct { ty: #slot, #tree }),
                    quote!((#probe.see(#path(#(#args),*)), #check).0),
                )
            }
            _ => unreachable!("`expr` passes only these"),
        }
    }

    fn binary(&mut self, token: BinOp, left: &Expr, right: &Expr, site: &Site) -> Piece {
        let (trees, sides) = self.exprs([left, right]);
        let tree = match operator(token) {
            Some(op) => quote!(__p::Expr::Binary(#op, #(&#trees,)* #site)),
            None if matches!(token, BinOp::And(_)) => quote!(__p::Expr::And(#(&#trees),*)),
            None => quote!(__p::Expr::Or(#(&#trees),*)),
        };
        let (left, right) = (&sides[0], &sides[1]);
        Piece::new(tree, quote!((#left #token #right)))
    }

    fn compound(&mut self, token: BinOp, place: &Expr, value: &Expr, site: &Site) -> Piece {
        let Piece { tree: place_tree, probed: left } = self.expr(place);
        let Piece { tree: value_tree, probed: right } = self.expr(value);
        let (op, mut probed) = (operator(token), quote!((#left #token #right)));
        let order = optional(place.has_order(value).then(|| {
            let ((slot, probe), seen) = (self.type_slot(site.span), self.probe(site.span));
            let update = quote!(*#seen.see_place(&#left) #token #right);
            probed = quote!(({ #update; #probe.see((&__p::Order::of(#seen)).primitive()); }));
            slot
        }));
        let tree = quote!(__p::Expr::Compound {
            op: #op, place: &#place_tree, value: &#value_tree, order: #order, site: #site
        });
        Piece::new(tree, probed)
    }
}
