//! Makes a failing program smaller.

use super::program::{Program, Scope, Statement};

/// The bodies that are one step simpler than `body`: with a statement less, a scope replaced by its
/// statements, or a loop shortened.
fn simpler(body: &[Statement]) -> Vec<Vec<Statement>> {
    let mut bodies = Vec::new();
    for (at, statement) in body.iter().enumerate().rev() {
        let mut replace =
            |new: &[Statement]| bodies.push([&body[..at], new, &body[at + 1..]].concat());
        replace(&[]);
        let Statement::Scope(scope, inner) = statement else { continue };
        replace(inner);
        if let &Scope::Loop(count @ 3..) = scope {
            for count in [count.div_ceil(2), count - 1] {
                replace(&[Statement::Scope(Scope::Loop(count), inner.clone())]);
            }
        }
        simpler(inner).into_iter().for_each(|inner| replace(&[Statement::Scope(*scope, inner)]));
    }
    bodies
}

/// Simplifies `program` for as long as it `fails`.
pub fn shrink(mut program: Program, mut fails: impl FnMut(&Program) -> bool) -> Program {
    loop {
        let candidates = simpler(&program.body).into_iter();
        match candidates.map(|body| Program { body, ..program.clone() }).find(&mut fails) {
            Some(smaller) => program = smaller,
            None => return program,
        }
    }
}
