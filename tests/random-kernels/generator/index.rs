//! Kernels that index with arithmetic on the work-item's id. A launch may prove such checks away.

use crate::Generator;

impl Generator {
    /// A function that gives the largest element that it reads.
    pub fn indexing_function(&mut self) -> String {
        let mut names = vec!["i", "i", "i", "n"];
        let mut head = String::new();
        if self.one_in(3) {
            let bound = self.pick(&["3", "n % 4", "i % 3", "(i & 3) + 1"]);
            let range = format!("{}{}{bound}", self.word("0 0 1"), self.word(".. ..="));
            head = format!("for k in ({range}){}", self.pick(&["", "", ".rev()", ".step_by(2)"]));
            names.push("k");
        }
        let reads = [(); 2].map(|()| {
            let (index, other) = (self.position(&names, 3), self.position(&names, 1));
            let guard = match self.below(8) {
                0 => format!("if {index} < table.len()"),
                1 => format!("if {index} <= table.len()"),
                2 => format!("if i {} {other}", self.word("< <= > >= != ==")),
                3 => format!("if i >= 3 {} i + 3 < n", self.word("&& && ||")),
                4 => format!("if !({index} {} {other})", self.word("> >=")),
                _ => String::new(),
            };
            format!("{guard} {{\nlargest = largest.max(table[{index}]);\n}}")
        });
        let signature = "fn body(i: usize, n: usize, table: &[u32]) -> u32";
        format!(
            "{signature} {{\nlet mut largest = 0u32;\n{head} {{\n{}\n}}\nlargest\n}}",
            reads.join("\n")
        )
    }

    fn position(&mut self, names: &[&'static str], depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| !self.one_in(5)) else {
            return self.pick(names).to_owned();
        };
        let (a, b) = (self.position(names, depth), self.position(names, depth.min(1)));
        let (small, large) = (self.word("1 1 2 3"), self.word("7 255 256 1000 65535 262143"));
        match self.below(14) {
            0..=1 => format!("({a} + {})", self.pick(&[small, large, &b])),
            2 => format!("({a} - {})", self.pick(&[small, small, &b])),
            3 => format!("({a} * {small})"),
            4 => format!("({a} / {})", self.pick(&[small, large])),
            5 => format!("({a} % {})", self.pick(&[large, "n"])),
            6 => format!("({a} {} {large})", self.word("& | ^")),
            7 => format!("({a} {} {})", self.word("<< >> >>"), self.word("1 2 65")),
            8 => format!("{a}.{}({})", self.word("min max"), self.pick(&[large, &b])),
            9 => format!(
                "{a}.{}({})",
                self.word("saturating_sub abs_diff"),
                self.pick(&[small, large, &b])
            ),
            10 => format!("({a} as {} as usize)", self.word("u8 i8 u16 i16 u32 i32 f32")),
            11 => {
                let (op, last) = (
                    self.word("+ - * / %"),
                    self.pick(&["", ".abs()", ".max(0)", ".rem_euclid(4099)"]),
                );
                format!("(({a} as i32 {op} {}{large}){last} as usize)", self.pick(&["", "-"]))
            }
            12 => format!("(({a} as u32 * {large} + 4294967000) as usize % 1000003)"),
            _ => format!("(if {a} > {large} {{ {b} }} else {{ {a} }})"),
        }
    }
}
