//! Walks a shader's functions, cuts them into blocks, and marks where each probe goes.
//!
//! A mark is a `debugPrintf` statement, which naga writes back on a line of its own with the values that it is
//! given. No expression is added, so the types that were worked out for the module still hold.

use std::collections::BTreeMap;

use naga::valid::ModuleInfo;
use naga::{Barrier, Expression, Function, Handle, Span, Statement, TypeInner};

use super::address::{Expressions, Globals, Parts, pointer_variable};
use super::plan::{Block, BlockLine, BoundsCheck, Memory, Operation, Plan, Probe, Site, placeholder};
use super::{CountResult, CountedBinding, arithmetic};
use crate::record::counts::CountedWork;
use crate::wgsl::front_end::ParsedShader;

/// Past this many, the instrumented shader would take a driver minutes to compile.
const MOST_PROBES: usize = 20_000;
/// naga writes brackets round every operation, and browsers limit their nesting. A deeper expression gets a name.
const DEEPEST_UNNAMED: u32 = 16;

/// The texture that each argument of each function stands for.
type TextureArguments<'a> = BTreeMap<(usize, u32), &'a CountedBinding>;

/// Marks the probes in every function of a module, and returns what they stand for.
pub(super) fn mark(
    shader: &mut ParsedShader,
    info: &ModuleInfo,
    resources: &[CountedBinding],
) -> CountResult<Plan> {
    let globals = Globals::new(&shader.module, resources)?;
    let mut plan = Plan { workgroup_bytes: globals.workgroup_bytes, ..Plan::default() };
    let (mut marked, mut textures) = (shader.module.functions.clone(), TextureArguments::new());
    // Callers come later in a module, and are walked first so that each function knows its textures.
    for (handle, function) in shader.module.functions.iter().rev() {
        let (module, arena) = (&shader.module, &function.expressions);
        let expressions =
            Expressions { module, globals: &globals, function: handle.index(), arena, info: &info[handle] };
        let mut walk = Walk::new(shader, function, expressions, &mut plan, &mut textures);
        let mut body = walk.name_constants();
        walk.statements(&function.body, &mut body)?;
        let Walk { named, .. } = walk;
        for expression in named {
            marked[handle].named_expressions.entry(expression).or_insert_with(|| "value".to_owned());
        }
        marked[handle].body = body;
    }
    shader.module.functions = marked;
    if plan.probes.len() > MOST_PROBES {
        return Err(format!("it needs {} probes, and the limit is {MOST_PROBES}", plan.probes.len()));
    }
    Ok(plan)
}

/// The walk through one function.
struct Walk<'a, 'b> {
    shader: &'a ParsedShader,
    function: &'a Function,
    expressions: Expressions<'a>,
    plan: &'b mut Plan,
    textures: &'b mut TextureArguments<'a>,
    parts: Parts,
    /// For each expression, whether a compiler can work it out before the shader runs.
    folded: Vec<bool>,
    /// Expressions that must be written as a `let`.
    named: Vec<Handle<Expression>>,
    /// The block that further work belongs to. One is started only when there is work for it.
    open: Option<usize>,
    /// How far into the source the walk has come.
    position: usize,
}

impl<'a, 'b> Walk<'a, 'b> {
    fn new(
        shader: &'a ParsedShader,
        function: &'a Function,
        expressions: Expressions<'a>,
        plan: &'b mut Plan,
        textures: &'b mut TextureArguments<'a>,
    ) -> Self {
        let (mut parts, mut folded, mut depths, mut named) =
            (Parts::new(), Vec::new(), Vec::new(), Vec::new());
        let mut position = 0;
        for (handle, expression) in function.expressions.iter() {
            let operands = operands(expression);
            folded.push(operands.as_ref().is_some_and(|all| all.iter().all(|each| folded[each.index()])));
            let depth = operands.iter().flatten().map(|each| depths[each.index()] + 1).max().unwrap_or(0);
            let is_too_deep =
                depth > DEEPEST_UNNAMED && expressions.type_of(handle).pointer_space().is_none();
            named.extend(is_too_deep.then_some(handle));
            depths.push(if is_too_deep { 0 } else { depth });
            match *expression {
                Expression::AccessIndex { base, index } => {
                    parts.entry(base).or_default().push((index, handle))
                }
                Expression::FunctionArgument(_) => position = end_of(function.expressions.get_span(handle)),
                _ => {}
            }
        }
        Self { shader, function, expressions, plan, textures, parts, folded, named, open: None, position }
    }

    /// naga would write a `let` of a constant as the constant itself. An operation that is harmless at run time,
    /// such as making an infinity from its bits, would then be refused when the shader is compiled.
    fn name_constants(&self) -> naga::Block {
        let constants = self.function.named_expressions.keys().filter(|&&handle| {
            matches!(
                self.expressions.arena[handle],
                Expression::Literal(_) | Expression::Constant(_) | Expression::ZeroValue(_)
            )
        });
        naga::Block::from_vec(
            constants.map(|&each| Statement::Emit(naga::Range::new_from_bounds(each, each))).collect(),
        )
    }

    fn branch(&mut self, block: &naga::Block, first: Option<Probe>) -> CountResult<naga::Block> {
        let mut out = naga::Block::new();
        first.into_iter().for_each(|probe| self.probe(probe, &[], &mut out));
        self.open = None;
        self.statements(block, &mut out)?;
        self.open = None;
        Ok(out)
    }

    fn statements(&mut self, block: &naga::Block, out: &mut naga::Block) -> CountResult<()> {
        block.span_iter().try_for_each(|(statement, &span)| self.statement(statement, span, out))
    }

    fn statement(&mut self, statement: &Statement, span: Span, out: &mut naga::Block) -> CountResult<()> {
        let line = self.shader.line_of(span);
        let marked = match *statement {
            Statement::Emit(ref range) => {
                out.push(statement.clone(), span);
                return range.clone().try_for_each(|expression| self.expression(expression, out));
            }
            Statement::Block(ref block) => {
                let mut inner = naga::Block::new();
                self.statements(block, &mut inner)?;
                Statement::Block(inner)
            }
            Statement::If { condition, ref accept, ref reject } => Statement::If {
                condition,
                accept: self.branch(accept, None)?,
                reject: self.branch(reject, None)?,
            },
            Statement::Switch { selector, ref cases } => {
                let case = |case: &naga::SwitchCase| {
                    Ok(naga::SwitchCase { body: self.branch(&case.body, None)?, ..*case })
                };
                Statement::Switch { selector, cases: cases.iter().map(case).collect::<CountResult<_>>()? }
            }
            Statement::Loop { ref body, ref continuing, break_if } => {
                let scope = self.enter_scope(out);
                let ends = break_if.is_some() || breaks(body);
                let (body, continuing) =
                    (self.branch(body, Some(Probe::NextIteration))?, self.branch(continuing, None)?);
                out.push(Statement::Loop { body, continuing, break_if }, span);
                // Firefox takes any statement after a loop as a way out of the function without a result.
                ends.then(|| self.probe(Probe::LeaveScope(scope), &[], out));
                return Ok(());
            }
            Statement::Call { function, ref arguments, .. } => {
                for (position, &argument) in arguments.iter().enumerate() {
                    self.pass(function.index(), position, argument, line, out);
                }
                let scope = self.enter_scope(out);
                out.push(statement.clone(), span);
                self.probe(Probe::LeaveScope(scope), &[], out);
                self.open = None;
                return Ok(());
            }
            // naga ends every path with a return, even one that cannot be reached.
            Statement::Return { value: None } if self.function.result.is_some() => return Ok(()),
            _ => {
                self.simple_statement(statement, line, out)?;
                statement.clone()
            }
        };
        out.push(marked, span);
        Ok(())
    }

    /// Marks what comes before a statement that holds no other.
    fn simple_statement(
        &mut self,
        statement: &Statement,
        line: u32,
        out: &mut naga::Block,
    ) -> CountResult<()> {
        match *statement {
            Statement::Store { pointer, .. } => self.access(pointer, Operation::Store, None, line, out)?,
            Statement::Atomic { pointer, .. } => self.access(pointer, Operation::Update, None, line, out)?,
            Statement::ControlBarrier(barrier) if barrier.contains(Barrier::WORK_GROUP) => self.barrier(out),
            Statement::WorkGroupUniformLoad { pointer, result } => {
                self.barrier(out);
                self.access(pointer, Operation::Load, Some(result), line, out)?;
                self.barrier(out);
            }
            Statement::ImageStore { image, .. } => {
                let texture_written_bytes =
                    self.texture(image).map_or(0.0, |texture| texture.texel_bytes.into());
                let work =
                    CountedWork { texels_written: 1.0, texture_written_bytes, ..CountedWork::default() };
                self.add_work(line, work, 1.0, true, out);
            }
            Statement::SubgroupCollectiveOperation { op, argument, .. } => {
                let ty = self.expressions.type_of(argument);
                let is_arithmetic = matches!(op, naga::SubgroupOperation::Add | naga::SubgroupOperation::Mul);
                self.add_arithmetic(
                    line,
                    arithmetic::of_kind(ty, arithmetic::components(ty) * u32::from(is_arithmetic)),
                    out,
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn expression(&mut self, handle: Handle<Expression>, out: &mut naga::Block) -> CountResult<()> {
        let expressions = self.expressions;
        let line = self.line_of(handle);
        match expressions.arena[handle] {
            _ if self.folded[handle.index()] => {}
            Expression::Load { pointer } => self.access(pointer, Operation::Load, Some(handle), line, out)?,
            Expression::Access { base, index } if expressions.type_of(base).pointer_space().is_none() => {
                if let Some((_, Some(length))) = expressions.elements(base) {
                    self.check_bounds(
                        format!("(u32({}) < {length}u)", placeholder(0)),
                        &[index],
                        line,
                        false,
                        out,
                    );
                }
            }
            Expression::Unary { .. } => {
                self.add_arithmetic(line, arithmetic::unary(expressions.type_of(handle)), out)
            }
            Expression::Binary { op, left, right } => {
                let types = [left, right, handle].map(|each| expressions.type_of(each));
                self.add_arithmetic(line, arithmetic::binary(op, types), out);
            }
            Expression::Math { fun, arg, .. } => {
                self.add_arithmetic(line, arithmetic::built_in(fun, expressions.type_of(arg)), out);
            }
            Expression::ImageLoad { image, .. } => self.read_texels(image, 1, line, out),
            Expression::ImageSample { image, gather, .. } => {
                let is_filtered = self.texture(image).is_some_and(|texture| texture.is_filtered);
                let neighbours = match expressions.type_of(image) {
                    TypeInner::Image { dim: naga::ImageDimension::D3, .. } => 8,
                    _ => 4,
                };
                self.read_texels(
                    image,
                    if gather.is_some() || is_filtered { neighbours } else { 1 },
                    line,
                    out,
                );
            }
            _ => {}
        }
        Ok(())
    }

    /// The line of an expression that the walk has just reached.
    fn line_of(&mut self, handle: Handle<Expression>) -> u32 {
        let mut span = self.expressions.arena.get_span(handle);
        // A load through a named pointer has the span of the pointer's declaration, and not of this use.
        if let Expression::Load { pointer } = self.expressions.arena[handle]
            && let Some(name) = self.function.named_expressions.get(&pointer)
        {
            span = self.shader.find_name(name, self.position).unwrap_or(span);
        }
        self.position = self.position.max(end_of(span));
        self.shader.line_of(span)
    }

    /// `loaded` is the value that a load gives.
    fn access(
        &mut self,
        pointer: Handle<Expression>,
        operation: Operation,
        loaded: Option<Handle<Expression>>,
        line: u32,
        out: &mut naga::Block,
    ) -> CountResult<()> {
        let (pointee, pointer) = (self.expressions.pointee(pointer), self.expressions.follow(pointer));
        if let Some(inside) = pointer.address.inside.clone() {
            self.check_bounds(inside, &pointer.indices, line, operation != Operation::Load, out);
        }
        let Some(memory) = pointer.memory else { return Ok(()) };
        let pieces = match loaded {
            Some(value) => self.expressions.used_pieces(value, &self.parts)?,
            None => self.expressions.pieces(&pointee)?,
        };
        let is_storage = memory != Memory::Workgroup;
        let bytes = if is_storage { pieces.iter().map(|piece| piece.len() as f64).sum() } else { 0.0 };
        let work = CountedWork {
            loaded_bytes: if operation == Operation::Store { 0.0 } else { bytes },
            stored_bytes: if operation == Operation::Load { 0.0 } else { bytes },
            ..CountedWork::default()
        };
        let is_work = operation != Operation::Load || !pointer.is_fixed;
        let block = self.add_work(line, work, pieces.len() as f64, is_work, out);
        let site = self.plan.sites.len();
        self.plan.sites.push(Site {
            line,
            operation,
            memory,
            pieces,
            is_atomic: matches!(pointee, TypeInner::Atomic(_)),
        });
        self.plan.blocks[block].sites.end = site + 1;
        self.probe(Probe::Access { block, site, address: pointer.address }, &pointer.indices, out);
        Ok(())
    }

    /// Tells the function that is about to be called what one of its arguments stands for.
    fn pass(
        &mut self,
        callee: usize,
        position: usize,
        argument: Handle<Expression>,
        line: u32,
        out: &mut naga::Block,
    ) {
        if let Some(texture) = self.texture(argument) {
            self.textures.insert((callee, position as u32), texture);
        }
        if self.expressions.type_of(argument).pointer_space().is_none() {
            return;
        }
        let mut pointer = self.expressions.follow(argument);
        let Some(memory) = pointer.memory else {
            let inside = pointer.address.inside.into_iter();
            return inside.for_each(|inside| self.check_bounds(inside, &pointer.indices, line, true, out));
        };
        if let Memory::Storage(sectors) = memory {
            pointer.address.first_sector += &format!(" + {}u", sectors.start);
        }
        let variable = pointer_variable(callee, position);
        if !self.plan.pointer_variables.contains(&variable) {
            self.plan.pointer_variables.push(variable.clone());
        }
        self.probe(Probe::PassPointer { variable, address: pointer.address }, &pointer.indices, out);
    }

    fn texture(&self, image: Handle<Expression>) -> Option<&'a CountedBinding> {
        match self.expressions.arena[image] {
            Expression::GlobalVariable(global) => self.expressions.globals.bound.get(&global).copied(),
            Expression::FunctionArgument(index) => {
                self.textures.get(&(self.expressions.function, index)).copied()
            }
            _ => None,
        }
    }

    fn read_texels(&mut self, image: Handle<Expression>, texels: u32, line: u32, out: &mut naga::Block) {
        let texture_read_bytes =
            self.texture(image).map_or(0.0, |texture| (texels * texture.texel_bytes).into());
        let work = CountedWork { texels_read: texels.into(), texture_read_bytes, ..CountedWork::default() };
        self.add_work(line, work, 1.0, true, out);
    }

    fn check_bounds(
        &mut self,
        inside: String,
        indices: &[Handle<Expression>],
        line: u32,
        writes: bool,
        out: &mut naga::Block,
    ) {
        let (checks, wanted) = (&mut self.plan.bounds_checks, BoundsCheck { line, writes });
        let check = checks.iter().position(|each| *each == wanted).unwrap_or_else(|| {
            checks.push(wanted);
            checks.len() - 1
        });
        self.probe(Probe::CheckBounds { check, inside }, indices, out);
    }

    fn add_arithmetic(&mut self, line: u32, work: CountedWork, out: &mut naga::Block) {
        // A packed dot product is one instruction for its eight operations.
        let steps =
            work.flops + work.f16_flops + work.special_ops + work.integer_ops + work.packed_int8_ops / 8.0;
        if steps > 0.0 {
            self.add_work(line, work, steps, false, out);
        }
    }

    /// Adds to the open block, or to a new one, and returns that block.
    fn add_work(
        &mut self,
        line: u32,
        work: CountedWork,
        steps: f64,
        is_work: bool,
        out: &mut naga::Block,
    ) -> usize {
        let index = self.open.unwrap_or_else(|| {
            let (index, site) = (self.plan.blocks.len(), self.plan.sites.len());
            self.plan.blocks.push(Block { sites: site..site, ..Block::default() });
            self.probe(Probe::EnterBlock(index), &[], out);
            index
        });
        self.open = Some(index);
        let block = &mut self.plan.blocks[index];
        block.is_work |= is_work;
        match block.lines.last_mut().filter(|last| last.line == line) {
            Some(last) => {
                last.work.add(&work, 1.0);
                last.steps += steps;
            }
            None => block.lines.push(BlockLine { line, work, steps }),
        }
        index
    }

    fn barrier(&mut self, out: &mut naga::Block) {
        self.probe(Probe::WorkgroupBarrier, &[], out);
        self.open = None;
    }

    fn enter_scope(&mut self, out: &mut naga::Block) -> usize {
        let scope = self.plan.probes.len();
        self.probe(Probe::EnterScope(scope), &[], out);
        scope
    }

    fn probe(&mut self, probe: Probe, values: &[Handle<Expression>], out: &mut naga::Block) {
        let format = self.plan.probes.len().to_string();
        out.push(Statement::DebugPrintf { format, arguments: values.to_vec() }, Span::UNDEFINED);
        self.plan.probes.push(probe);
        self.named.extend(values);
    }
}

fn end_of(span: Span) -> usize {
    span.to_range().map_or(0, |range| range.end)
}

/// Whether the body of a loop holds a `break` that leaves that loop.
fn breaks(body: &naga::Block) -> bool {
    body.iter().any(|statement| match statement {
        Statement::Break => true,
        Statement::Block(block) => breaks(block),
        Statement::If { accept, reject, .. } => breaks(accept) || breaks(reject),
        _ => false,
    })
}

/// The operands of an expression that depends on nothing else, or `None` for one that does.
fn operands(expression: &Expression) -> Option<Vec<Handle<Expression>>> {
    use Expression::*;
    Some(match *expression {
        Literal(_) | Constant(_) | ZeroValue(_) => Vec::new(),
        Compose { ref components, .. } => components.clone(),
        Access { base, index } => vec![base, index],
        AccessIndex { base: only, .. } | Splat { value: only, .. } | Swizzle { vector: only, .. } => {
            vec![only]
        }
        Unary { expr, .. } | As { expr, .. } | Bitcast { expr, .. } | Relational { argument: expr, .. } => {
            vec![expr]
        }
        Binary { left, right, .. } => vec![left, right],
        Select { condition, accept, reject } => vec![condition, accept, reject],
        Math { arg, arg1, arg2, arg3, .. } => [Some(arg), arg1, arg2, arg3].into_iter().flatten().collect(),
        _ => return None,
    })
}
