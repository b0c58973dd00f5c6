//! Follows the integers that a job reads from its bindings to where they are used.
//!
//! Random inputs must exercise every bit of a packed word, yet stay small where they are an index or a loop's bound.
//! The order of statements is ignored: a variable holds whatever is ever stored to it, so no flow is missed.

mod expressions;
mod traced_bits;

use std::collections::{BTreeMap, BTreeSet};

use naga::{Block, Expression, Function, Handle, Module, Statement};

use self::traced_bits::TracedBits;
pub(crate) use self::traced_bits::{IntegerUse, Origin};

/// Flows settle in a few passes, or in some 32 where a loop shifts a word. This only bounds a shader that is made not to.
const MOST_PASSES: usize = 100;

/// What a job's dispatches do with their bindings.
#[derive(Clone, Debug, Default)]
pub(crate) struct DataFlow {
    /// The integer members that are read.
    pub integers: BTreeMap<Origin, IntegerUse>,
    /// For each dispatch, the bindings that it stores to.
    pub written: Vec<BTreeSet<String>>,
}

/// Something that holds a value. A binding is known by its name, since dispatches share it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Holder {
    Binding(String),
    /// Each of these begins with the place of its dispatch, and the last three go on with that of their function.
    Global(usize, usize),
    Local(usize, usize, usize),
    Argument(usize, usize, usize),
    Returned(usize, usize),
}

/// The flows of the dispatches that run these entry points, or `None` if they do not settle.
pub(crate) fn data_flow(dispatches: &[(&Module, &Function)]) -> Option<DataFlow> {
    let mut flow = FlowState { written: vec![BTreeSet::new(); dispatches.len()], ..FlowState::default() };
    for _ in 0..MOST_PASSES {
        let before = (flow.held.clone(), flow.written.clone());
        for (dispatch, &(module, entry)) in dispatches.iter().enumerate() {
            let mut called = BTreeSet::new();
            // A function comes after those that it calls, so going backwards meets each after its callers.
            let others = module.functions.iter().rev().map(|(handle, function)| (handle.index(), function));
            for (place, function) in [(usize::MAX, entry)].into_iter().chain(others) {
                if place == usize::MAX || called.contains(&place) {
                    let (flow, values) = (&mut flow, Vec::new());
                    FunctionFlow { flow, module, function, dispatch, place, values, called: &mut called }
                        .run();
                }
            }
        }
        if (&before.0, &before.1) == (&flow.held, &flow.written) {
            let integers =
                flow.origins.into_iter().zip(flow.uses).filter(|(_, found)| found.is_read).collect();
            let stored = |holders: BTreeSet<Holder>| {
                holders
                    .into_iter()
                    .filter_map(|each| if let Holder::Binding(name) = each { Some(name) } else { None })
                    .collect()
            };
            return Some(DataFlow { integers, written: flow.written.into_iter().map(stored).collect() });
        }
    }
    None
}

#[derive(Default)]
struct FlowState {
    origins: Vec<Origin>,
    /// In the order of `origins`.
    uses: Vec<IntegerUse>,
    held: BTreeMap<Holder, TracedBits>,
    /// For each dispatch, the bindings and the pointer arguments that it stores to.
    written: Vec<BTreeSet<Holder>>,
}

/// One pass over one function.
struct FunctionFlow<'a> {
    flow: &'a mut FlowState,
    module: &'a Module,
    function: &'a Function,
    dispatch: usize,
    /// The function's place in its module.
    place: usize,
    /// What each expression may hold. A pointer holds what it points to.
    values: Vec<TracedBits>,
    called: &'a mut BTreeSet<usize>,
}

impl<'a> FunctionFlow<'a> {
    fn run(mut self) {
        // Each statement, and whether it lies in a loop.
        let (mut statements, mut waiting) = (Vec::new(), vec![(&self.function.body, false)]);
        while let Some((block, in_loop)) = waiting.pop() {
            for statement in block {
                let in_loop = in_loop || matches!(statement, Statement::Loop { .. });
                waiting.extend(blocks_of(statement).into_iter().map(|inner| (inner, in_loop)));
                statements.push((statement, in_loop));
            }
        }
        let producers: BTreeMap<_, _> =
            statements.iter().filter_map(|&(statement, _)| produced(statement)).collect();
        for (handle, expression) in self.function.expressions.iter() {
            let value = match producers.get(&handle) {
                Some(&from) => self.value(from).mixed(),
                None => self.evaluate(expression),
            };
            self.values.push(value);
        }
        statements.into_iter().for_each(|(statement, in_loop)| self.statement(statement, in_loop));
    }

    fn value(&self, handle: Handle<Expression>) -> TracedBits {
        self.values.get(handle.index()).cloned().unwrap_or_default()
    }

    fn held(&self, holder: &Holder) -> TracedBits {
        self.flow.held.get(holder).cloned().unwrap_or_default()
    }

    fn hold(&mut self, holder: Holder, value: &TracedBits) {
        self.flow.held.entry(holder).or_default().add(value);
    }

    fn note(&mut self, value: &TracedBits, mark: impl Fn(&mut IntegerUse, u32, bool)) {
        value.note(&mut self.flow.uses, mark);
    }

    fn controls(&mut self, value: &TracedBits) {
        self.note(value, |found, high_bits, _| found.control_bits |= high_bits);
    }

    fn measures(&mut self, value: &TracedBits) {
        self.note(value, |found, _, _| found.is_magnitude = true);
    }

    fn unpacks(&mut self, value: &TracedBits) {
        self.note(value, |found, _, is_unmixed| found.is_unpacked |= is_unmixed);
    }

    /// The variable that a pointer leads into, and whether the way passes through a part of it.
    fn holder(&self, mut pointer: Handle<Expression>) -> Option<(Holder, bool)> {
        let mut is_member = false;
        loop {
            pointer = match self.function.expressions[pointer] {
                Expression::Access { base, .. } => base,
                Expression::AccessIndex { base, .. } => {
                    is_member = true;
                    base
                }
                ref root => return Some((self.root(root)?, is_member)),
            }
        }
    }

    fn root(&self, expression: &Expression) -> Option<Holder> {
        Some(match *expression {
            Expression::LocalVariable(local) => Holder::Local(self.dispatch, self.place, local.index()),
            Expression::FunctionArgument(index) => {
                Holder::Argument(self.dispatch, self.place, index as usize)
            }
            Expression::GlobalVariable(global) => match &self.module.global_variables[global] {
                naga::GlobalVariable { name: Some(name), binding: Some(_), .. } => {
                    Holder::Binding(name.clone())
                }
                _ => Holder::Global(self.dispatch, global.index()),
            },
            _ => return None,
        })
    }

    fn store(&mut self, pointer: Handle<Expression>, value: &TracedBits) {
        let Some((holder, is_member)) = self.holder(pointer) else { return };
        self.hold(holder.clone(), &if is_member { value.anywhere() } else { value.clone() });
        self.flow.written[self.dispatch].insert(holder);
    }

    fn statement(&mut self, statement: &Statement, in_loop: bool) {
        let leaves = |block: &Block| {
            block.iter().any(|each| matches!(each, Statement::Break | Statement::Return { .. }))
        };
        match *statement {
            Statement::Store { pointer, value } => self.store(pointer, &self.value(value)),
            Statement::Atomic { pointer, value, .. } => {
                // A counter or a running maximum that started huge would hide what is added to it.
                self.controls(&self.value(pointer).only_from(&self.holder_origins(pointer)));
                self.store(pointer, &self.value(value).mixed());
            }
            Statement::ImageStore { image, coordinate, value, .. } => {
                self.controls(&self.value(coordinate));
                self.store(image, &self.value(value));
            }
            Statement::If { condition, ref accept, ref reject }
                if in_loop && (leaves(accept) || leaves(reject)) =>
            {
                self.controls(&self.value(condition));
            }
            Statement::Loop { break_if: Some(condition), .. } => self.controls(&self.value(condition)),
            Statement::Switch { selector, .. } => self.measures(&self.value(selector)),
            Statement::Return { value: Some(value) } => {
                self.hold(Holder::Returned(self.dispatch, self.place), &self.value(value))
            }
            Statement::Call { function, ref arguments, .. } => {
                self.called.insert(function.index());
                for (index, &argument) in arguments.iter().enumerate() {
                    let parameter = Holder::Argument(self.dispatch, function.index(), index);
                    self.hold(parameter.clone(), &self.value(argument));
                    if self.flow.written[self.dispatch].contains(&parameter) {
                        self.store(argument, &self.held(&parameter));
                    }
                }
            }
            _ => {}
        }
    }

    /// The origins that lie in the binding that a pointer leads into.
    fn holder_origins(&self, pointer: Handle<Expression>) -> Vec<usize> {
        let holder = self.holder(pointer).map(|(holder, _)| holder);
        let is_own =
            |origin: &Origin| matches!(&holder, Some(Holder::Binding(name)) if *name == origin.binding);
        (0..self.flow.origins.len()).filter(|&place| is_own(&self.flow.origins[place])).collect()
    }
}

fn blocks_of(statement: &Statement) -> Vec<&Block> {
    match statement {
        Statement::Block(inner) => vec![inner],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        Statement::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
        _ => Vec::new(),
    }
}

/// The expression that a statement gives a value to, and the one that the value comes from.
fn produced(statement: &Statement) -> Option<(Handle<Expression>, Handle<Expression>)> {
    match *statement {
        Statement::Atomic { pointer: from, result: Some(result), .. }
        | Statement::WorkGroupUniformLoad { pointer: from, result }
        | Statement::SubgroupGather { argument: from, result, .. }
        | Statement::SubgroupCollectiveOperation { argument: from, result, .. } => Some((result, from)),
        _ => None,
    }
}
