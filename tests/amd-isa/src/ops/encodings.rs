//! The forms that wrap a vector operation: field selection (SDWA and `op_sel`), DPP, packed pairs,
//! mixed precision, dual issue, and its use by the scalar unit. Each is built from the plain rows.

use super::{Action, TABLE, build_parsed, cross_lane, infallible};
use crate::Result;
use crate::syntax::{Field, Instruction, Operand, Place, Rest};
use crate::wave::{EXEC, LANE_IDS, TEMPORARY, VCC};

/// The 16-bit instructions that keep the other half of their register on GCN 5 and CDNA. The rest
/// clear it there, and all keep it on RDNA.
const KEEP_OTHER_HALF: [&str; 9] = [
    "v_mad_u16",
    "v_mad_i16",
    "v_fma_f16",
    "v_add_i16",
    "v_sub_i16",
    "v_min3_",
    "v_max3_",
    "v_med3_",
    "v_div_fixup_f16",
];

/// Builds any instruction of the vector unit.
pub fn vector(instruction: &mut Instruction) -> Result<Action> {
    let name = instruction.name.clone();
    if name.starts_with("v_pk_") {
        return packed(instruction);
    } else if name.starts_with("v_fma_mix") || name.starts_with("v_mad_mix") {
        return mixed(instruction);
    } else if let Some(operation) = name.strip_prefix("v_s_") {
        return on_scalar_unit(instruction, format!("v_{operation}"));
    } else if ["v_permlane", "v_mfma", "v_wmma"].iter().any(|prefix| name.starts_with(prefix)) {
        return TABLE.build(instruction);
    }

    let writes_exec = name.starts_with("v_cmpx_");
    if writes_exec {
        instruction.name = name.replace("v_cmpx_", "v_cmp_");
        if instruction.operands.len() == 2 {
            instruction.operands.insert(0, Place::Scalar(EXEC).into());
        }
    }
    let first_source = if name.contains("_co_") || name.ends_with("64_u32") { 2 } else { 1 };
    select_fields(instruction, first_source)?;
    add_implicit_sources(instruction);
    let action = cross_lane::with_dpp(instruction, first_source, |plain| TABLE.build(plain))?;
    if !writes_exec {
        return Ok(action);
    }
    let mask = instruction.operands[0].register();
    Ok(sequence(vec![action, infallible(move |wave| wave.set_mask(EXEC, wave.mask(mask)))]))
}

fn select_fields(instruction: &mut Instruction, first_source: usize) -> Result {
    let keeps = KEEP_OTHER_HALF.iter().any(|name| instruction.name.starts_with(name));
    if !instruction.target.is_rdna() && !keeps && !instruction.name.contains("bitop3") {
        instruction.operands[0].rest = Rest::Clear;
    }
    // The list has an entry for each source, then one for a destination that is not a mask.
    let mut halves = instruction.take_list("op_sel").unwrap_or_default();
    if instruction.operands[0].is_vector() && halves.pop() == Some(1) {
        instruction.operands[0].field = Some(Field::HIGH);
        instruction.operands[0].rest = Rest::Keep;
    }
    for (operand, _) in
        instruction.operands[1..].iter_mut().zip(halves).filter(|(_, high)| *high == 1)
    {
        operand.field = Some(Field::HIGH);
    }

    for (modifier, at) in
        [("dst_sel", 0), ("src0_sel", first_source), ("src1_sel", first_source + 1)]
    {
        let Some(field) = instruction.take(modifier) else { continue };
        instruction.operands[at].field = match field.split_once('_') {
            Some(("BYTE", index)) => Some(Field { shift: 8 * index.parse::<u32>()?, width: 8 }),
            Some(("WORD", index)) => Some(Field { shift: 16 * index.parse::<u32>()?, width: 16 }),
            _ => None,
        };
    }
    if let Some(unused) = instruction.take("dst_unused") {
        instruction.operands[0].rest = match unused.as_str() {
            "UNUSED_PAD" => Rest::Clear,
            "UNUSED_SEXT" => Rest::SignExtend,
            _ => Rest::Keep,
        };
    }
    Ok(())
}

/// Lists the sources that the syntax leaves out.
fn add_implicit_sources(instruction: &mut Instruction) {
    let count = instruction.operands.len();
    let source = match instruction.name.split('_').nth(1).unwrap_or_default() {
        "fmac" | "mac" | "dot2c" | "dot2acc" | "dot4c" if count == 3 => instruction.operands[0],
        "cndmask" if count == 3 => Place::Scalar(VCC).into(),
        "div" if instruction.name.contains("fmas") => Place::Scalar(VCC).into(),
        "mbcnt" => Place::Vector(LANE_IDS).into(),
        "bitop3" => Place::Integer(instruction.take_number("bitop3").unwrap_or(0)).into(),
        _ => return,
    };
    instruction.operands.push(source);
}

fn sequence(actions: Vec<Action>) -> Action {
    Box::new(move |wave| actions.iter().try_for_each(|action| action(wave)))
}

/// Runs two instructions so that both read their sources before either writes. `copy` is the
/// instruction that moves a result of the first.
fn together(mut first: Instruction, second: Instruction, copy: &str) -> Result<Action> {
    add_implicit_sources(&mut first);
    let held = Place::Vector(TEMPORARY).into();
    let to = std::mem::replace(&mut first.operands[0], held);
    let last = TABLE.build(&mut Instruction::new(first.target, copy, [to, held]))?;
    Ok(sequence(vec![build_parsed(first)?, build_parsed(second)?, last]))
}

/// RDNA 3's `v_dual_x ... :: v_dual_y ...`.
pub fn dual(pair: [Instruction; 2]) -> Result<Action> {
    let [x, y] = pair.map(|half| Instruction { name: half.name.replace("_dual_", "_"), ..half });
    together(x, y, "v_mov_b32")
}

/// `v_pk_*`: one operation on both halves of a register, or on both registers of a pair.
fn packed(instruction: &mut Instruction) -> Result<Action> {
    let (target, name) = (instruction.target, instruction.name.replace("_pk_", "_"));
    let is_wide = name.ends_with("32");
    let pick = |operand: Operand, high: bool| match operand.place {
        _ if !high => operand,
        _ if !is_wide => Operand { field: Some(Field::HIGH), ..operand },
        Place::Vector(register) => Place::Vector(register + 1).into(),
        Place::Scalar(register) => Place::Scalar(register + 1).into(),
        Place::Integer(value) => Place::Integer(value >> 32).into(),
        _ => Place::Integer(0).into(),
    };
    let clamp = instruction.take_flag("clamp");
    let [mut low, mut high] =
        [("op_sel", "neg_lo", 0), ("op_sel_hi", "neg_hi", 1)].map(|(select, negate, half)| {
            let select = instruction.take_list(select).unwrap_or(vec![half; 3]);
            let negate = instruction.take_list(negate).unwrap_or(vec![0; 3]);
            let sources = instruction.operands[1..].iter().enumerate();
            let sources = sources.map(|(i, source)| Operand {
                negate: negate[i] == 1,
                ..pick(*source, select[i] == 1)
            });
            let mut part =
                Instruction::new(target, &name, [pick(instruction.operands[0], half == 1)]);
            part.operands.extend(sources);
            part.modifiers.extend(clamp.then(|| ("clamp".into(), String::new())));
            part
        });
    if name == "v_mov_b32" {
        // The low result is the first source, and the high result the second.
        high.operands[1] = low.operands.remove(2);
        high.operands.truncate(2);
    }
    if !is_wide {
        // The rule of RDNA, that a 16-bit result keeps the other half, is the one that holds here.
        high.target.major = high.target.major.max(10);
    }
    together(low, high, if is_wide { "v_mov_b32" } else { "v_mov_b16" })
}

/// `v_fma_mix*`: an `f32` multiply-add, any of whose operands may be an `f16`.
fn mixed(instruction: &mut Instruction) -> Result<Action> {
    let (target, [to, mut sources @ ..]) = (instruction.target, instruction.exactly::<4>()?);
    let high = instruction.take_list("op_sel").unwrap_or(vec![0; 3]);
    let narrow = instruction.take_list("op_sel_hi").unwrap_or(vec![0; 3]);
    let mut parts = Vec::new();
    for (i, source) in sources.iter_mut().enumerate().filter(|(i, _)| narrow[*i] == 1) {
        let half = Operand { field: (high[i] == 1).then_some(Field::HIGH), ..*source };
        *source = Place::Vector(TEMPORARY + i).into();
        parts.push(Instruction::new(target, "v_cvt_f32_f16", [*source, half]));
    }
    let name = if instruction.name.starts_with("v_mad") { "v_mad_f32" } else { "v_fma_f32" };
    let is_narrow = instruction.name.ends_with("f16");
    let wide = if is_narrow { Place::Vector(TEMPORARY).into() } else { to };
    parts.push(Instruction::new(target, name, [wide].into_iter().chain(sources)));
    parts.last_mut().expect("just pushed").modifiers.append(&mut instruction.modifiers);
    if is_narrow {
        let field = instruction.name.contains("mixhi").then_some(Field::HIGH).or(to.field);
        parts.push(Instruction::new(target, "v_cvt_f16_f32", [Operand { field, ..to }, wide]));
    }
    let actions = parts.iter_mut().map(|part| TABLE.build(part)).collect::<Result<_>>()?;
    parts.iter_mut().for_each(|part| instruction.modifiers.append(&mut part.modifiers));
    Ok(sequence(actions))
}

/// The vector instruction that computes the same as a floating-point one of the scalar unit.
pub fn vector_twin(name: &str) -> Option<String> {
    let twin = format!("v_{}", name.strip_prefix("s_")?);
    ((name.contains("_f32") || name.contains("_f16")) && TABLE.has(&twin)).then_some(twin)
}

/// Runs the vector instruction `name` for one lane, whatever `EXEC` is, into a scalar register.
pub fn on_scalar_unit(instruction: &mut Instruction, name: String) -> Result<Action> {
    instruction.name = name;
    add_implicit_sources(instruction);
    let held = Operand { rest: Rest::Clear, ..Place::Vector(TEMPORARY).into() };
    let to = std::mem::replace(&mut instruction.operands[0], held).register();
    let action = TABLE.build(instruction)?;
    Ok(Box::new(move |wave| {
        let exec = wave.exec();
        wave.set_mask(EXEC, 1);
        action(wave)?;
        wave.set_mask(EXEC, exec);
        wave.set_scalar(to, wave.row(TEMPORARY)[0]);
        Ok(())
    }))
}
