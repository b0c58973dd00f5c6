//! Runs an entry point's statements once on symbols. Calls are followed, and both sides of every branch are taken.

use std::collections::BTreeSet;

use naga::{
    AddressSpace, Block, BuiltIn, EntryPoint, Expression, Function, Handle, Module, Statement, TypeInner,
};

use super::expressions::Frame;
use super::symbols::{Place, Root, Symbol};
use super::terms::{Operator, Term, TermId};
use super::trace::{Counter, CounterStep, Guard, Loop, ShaderTrace};

/// The run stops after this many statements, which takes under a second. Real shaders take a few thousand.
const MOST_STATEMENTS: u32 = 100_000;
/// Blocks and calls are followed by recursion, and this keeps it within wasm's stack.
const MOST_NESTING: u32 = 96;
/// Only the outermost guards are kept past this many, since those are the ones that size the work.
const MOST_GUARDS: usize = 24;

pub(super) struct Tracer<'a> {
    pub module: &'a Module,
    pub trace: ShaderTrace,
    /// The values of the module's global variables, followed by the locals of each function that is running.
    pub variables: Vec<Symbol>,
    /// The variables that were stored to since the present loop began.
    pub stored: BTreeSet<usize>,
    /// What is known to hold at this point.
    pub guards: Vec<Guard>,
    /// False while a loop is run only to find the variables that it changes.
    pub recording: bool,
    /// The values of the module's constant expressions.
    pub constants: Vec<Symbol>,
    current_loop: Option<usize>,
    statements: u32,
    nesting: u32,
}

pub(super) fn trace(module: &Module, entry: &EntryPoint) -> ShaderTrace {
    let mut tracer = Tracer {
        module,
        trace: ShaderTrace::default(),
        variables: Vec::new(),
        stored: BTreeSet::new(),
        guards: Vec::new(),
        recording: true,
        constants: Vec::new(),
        current_loop: None,
        statements: 0,
        nesting: 0,
    };
    tracer.evaluate_constants();
    for (_, global) in module.global_variables.iter() {
        let first = global.init.map(|init| tracer.constant(init));
        let first = first.unwrap_or_else(|| tracer.zero(global.ty));
        tracer.variables.push(first);
    }
    for (axis, side) in entry.workgroup_size.into_iter().enumerate() {
        let side = match entry.workgroup_size_overrides.and_then(|sides| sides[axis]) {
            Some(expression) => tracer.constant(expression),
            None => tracer.integer(Term::Number(f64::from(side).to_bits())),
        };
        let side = tracer.term_of(&side);
        tracer.trace.workgroup_size.push(side);
    }
    let arguments =
        entry.function.arguments.iter().map(|each| tracer.built_in(each.ty, &each.binding)).collect();
    tracer.call(&entry.function, arguments);
    tracer.trace.imply_guards();
    tracer.trace
}

impl<'a> Tracer<'a> {
    fn built_in(&mut self, ty: Handle<naga::Type>, binding: &Option<naga::Binding>) -> Symbol {
        let mut vector = |term: fn(usize) -> Term| Symbol::list((0..3).map(|axis| self.integer(term(axis))));
        match binding {
            Some(naga::Binding::BuiltIn(BuiltIn::GlobalInvocationId)) => vector(Term::GlobalId),
            Some(naga::Binding::BuiltIn(BuiltIn::WorkGroupId)) => vector(Term::GroupId),
            Some(naga::Binding::BuiltIn(BuiltIn::LocalInvocationId)) => vector(Term::LocalId),
            Some(naga::Binding::BuiltIn(BuiltIn::NumWorkGroups)) => vector(Term::GroupCount),
            Some(naga::Binding::BuiltIn(BuiltIn::LocalInvocationIndex)) => {
                let ShaderTrace { terms, workgroup_size, .. } = &mut self.trace;
                let index = (0..3).rev().fold(terms.number(0.0), |outer, axis| {
                    let rows = terms.binary(Operator::Multiply, outer, workgroup_size[axis]);
                    let own = terms.add(Term::LocalId(axis));
                    terms.binary(Operator::Add, rows, own)
                });
                Symbol::Integer(index)
            }
            _ => match &self.module.types[ty].inner {
                TypeInner::Struct { members, .. } => {
                    Symbol::list(members.iter().map(|member| self.built_in(member.ty, &member.binding)))
                }
                _ => self.unknown(&[]),
            },
        }
    }

    fn call(&mut self, function: &'a Function, arguments: Vec<Symbol>) -> Symbol {
        let (first_local, known) = (self.variables.len(), self.guards.len());
        let mut frame = Frame::new(&function.expressions, arguments, first_local);
        for (_, local) in function.local_variables.iter() {
            let first = local.init.map(|init| self.value(&mut frame, init));
            let first = first.unwrap_or_else(|| self.zero(local.ty));
            self.variables.push(first);
        }
        self.block(&mut frame, &function.body);
        self.variables.truncate(first_local);
        self.guards.truncate(known);
        frame.returned.unwrap_or_else(|| self.unknown(&[]))
    }

    /// Runs a block, and tells whether its end can be reached.
    fn block(&mut self, frame: &mut Frame<'a>, block: &'a Block) -> bool {
        if self.nesting >= MOST_NESTING {
            return true;
        }
        self.nesting += 1;
        let goes_on = block.iter().all(|statement| self.statement(frame, statement));
        self.nesting -= 1;
        goes_on
    }

    /// Runs a statement, and tells whether the one after it can be reached.
    fn statement(&mut self, frame: &mut Frame<'a>, statement: &'a Statement) -> bool {
        self.statements += 1;
        match *statement {
            _ if self.statements > MOST_STATEMENTS => return false,
            Statement::Break | Statement::Continue | Statement::Kill | Statement::Return { value: None } => {
                return false;
            }
            Statement::Return { value: Some(value) } => {
                let (value, either) = (self.value(frame, value), self.trace.terms.unknown(&[]));
                let earlier = frame.returned.take().unwrap_or_else(|| value.clone());
                frame.returned = Some(self.select(either, &value, &earlier));
                return false;
            }
            Statement::Block(ref inner) => return self.block(frame, inner),
            Statement::If { condition, ref accept, ref reject } => {
                return self.branch(frame, condition, [accept, reject]);
            }
            Statement::Emit(ref range) => range.clone().for_each(|handle| self.emit(frame, handle)),
            Statement::Switch { ref cases, .. } => {
                for case in cases {
                    let (before, known, either) =
                        (self.variables.clone(), self.guards.len(), self.trace.terms.unknown(&[]));
                    self.block(frame, &case.body);
                    self.guards.truncate(known);
                    self.merge(either, &before);
                }
            }
            Statement::Loop { ref body, ref continuing, break_if } => {
                self.run_loop(frame, [body, continuing], break_if)
            }
            Statement::Call { function, ref arguments, result } => {
                let arguments = arguments.iter().map(|&each| self.value(frame, each)).collect();
                let returned = self.call(&self.module.functions[function], arguments);
                result.into_iter().for_each(|result| frame.set(result, returned.clone()));
            }
            _ => self.write(frame, statement),
        }
        true
    }

    /// Runs a statement that writes a variable or a binding.
    fn write(&mut self, frame: &mut Frame<'a>, statement: &Statement) {
        match *statement {
            Statement::Store { pointer, value } | Statement::Atomic { pointer, value, .. } => {
                let (Symbol::Pointer(place), value) = (self.value(frame, pointer), self.value(frame, value))
                else {
                    return;
                };
                if let (Statement::Atomic { .. }, Root::Global(binding)) = (statement, place.root) {
                    self.trace.atomics.insert(binding);
                }
                self.store(&place, value);
            }
            Statement::ImageStore { image, coordinate, array_index, .. } => {
                self.access_texture(frame, image, [Some(coordinate), array_index], true);
            }
            _ => {}
        }
    }

    fn branch(
        &mut self,
        frame: &mut Frame<'a>,
        condition: Handle<Expression>,
        [accept, reject]: [&'a Block; 2],
    ) -> bool {
        let condition = self.value(frame, condition);
        let condition = self.term_of(&condition);
        let before = (self.variables.clone(), self.guards.clone());
        let known = self.guards.len();
        self.assume(condition, true);
        let accept_goes_on = self.block(frame, accept);
        let accepted =
            (std::mem::replace(&mut self.variables, before.0), std::mem::replace(&mut self.guards, before.1));
        self.assume(condition, false);
        let reject_goes_on = self.block(frame, reject);
        if accept_goes_on && reject_goes_on {
            self.guards.truncate(known);
            self.merge(condition, &accepted.0);
        } else if accept_goes_on {
            (self.variables, self.guards) = accepted;
        }
        accept_goes_on || reject_goes_on
    }

    /// Gives each variable its value from `accepted` where the condition holds.
    fn merge(&mut self, condition: TermId, accepted: &[Symbol]) {
        let rejected = std::mem::take(&mut self.variables);
        self.variables = accepted.iter().zip(&rejected).map(|(a, b)| self.select(condition, a, b)).collect();
    }

    /// Adds the guards that follow from a condition being true, or false.
    fn assume(&mut self, condition: TermId, holds: bool) {
        let (mut waiting, mut seen) = (vec![(condition, holds)], BTreeSet::new());
        while let Some((condition, holds)) = waiting.pop().filter(|_| self.guards.len() < MOST_GUARDS) {
            let is = |term, truth: bool| self.trace.terms.as_number(term) == Some(truth.into());
            match (self.trace.terms.get(condition), holds) {
                _ if !seen.insert((condition, holds)) => {}
                (Term::Binary(Operator::Less, small, big), true) => {
                    self.guards.push(Guard { small, big, gap: 1 })
                }
                (Term::Binary(Operator::Less, big, small), false) => {
                    self.guards.push(Guard { small, big, gap: 0 })
                }
                (Term::Not(inner), _) => waiting.push((inner, !holds)),
                (Term::Binary(Operator::And, a, b), true) | (Term::Binary(Operator::Or, a, b), false) => {
                    waiting.extend([(b, holds), (a, holds)]);
                }
                // naga writes `&&` and `||` as a branch that stores to a variable.
                (Term::Select(first, a, b), _) if is(b, !holds) => {
                    waiting.extend([(a, holds), (first, true)])
                }
                (Term::Select(first, a, b), _) if is(a, !holds) => {
                    waiting.extend([(b, holds), (first, false)])
                }
                _ => {}
            }
        }
    }

    /// Runs one turn of a loop, with a counter in place of each number that the loop changes.
    fn run_loop(
        &mut self,
        frame: &mut Frame<'a>,
        blocks: [&'a Block; 2],
        break_if: Option<Handle<Expression>>,
    ) {
        let (before, stored_before) = (self.variables.clone(), std::mem::take(&mut self.stored));
        let recording = std::mem::replace(&mut self.recording, false);
        self.turn(frame, blocks, break_if);
        (self.variables, self.recording) = (before, recording);
        let changed: Vec<_> = self.stored.range(..self.variables.len()).copied().collect();
        self.stored.extend(stored_before);
        if !recording {
            return;
        }

        let (in_loop, first_counter) = (self.trace.loops.len(), self.trace.counters.len());
        let parent = self.current_loop.replace(in_loop);
        self.trace.loops.push(Loop { parent, condition: None });
        for &slot in &changed {
            let first = self.variables[slot].clone();
            self.variables[slot] = self.map(&first, &mut |tracer, start| {
                let ShaderTrace { counters, terms, .. } = &mut tracer.trace;
                counters.push(Counter { start, change: CounterStep::Unknown, in_loop });
                terms.add_from(Term::Counter(counters.len() - 1), &[start])
            });
        }
        let (own, at_start) = (first_counter..self.trace.counters.len(), self.variables.clone());
        let gained = self.turn(frame, blocks, break_if);
        for &slot in &changed {
            for (counter, next) in at_start[slot].leaves().into_iter().zip(self.variables[slot].leaves()) {
                if let Term::Counter(place) = self.trace.terms.get(counter) {
                    self.trace.counters[place].change = self.change(counter, next);
                }
            }
        }
        let terms = &self.trace.terms;
        self.trace.loops[in_loop].condition = gained.into_iter().find_map(|guard| {
            terms.addends(guard.small).into_iter().find_map(|addend| match terms.get(addend) {
                Term::Counter(place) if own.contains(&place) => Some((place, guard)),
                _ => None,
            })
        });
        (self.variables, self.current_loop) = (at_start, parent);
    }

    /// Runs a loop's body and its continuing block, and returns the guards under which the loop goes on.
    fn turn(
        &mut self,
        frame: &mut Frame<'a>,
        blocks: [&'a Block; 2],
        break_if: Option<Handle<Expression>>,
    ) -> Vec<Guard> {
        let known = self.guards.len();
        for block in blocks {
            self.block(frame, block);
        }
        if let Some(ends) = break_if {
            let ends = self.value(frame, ends);
            let ends = self.term_of(&ends);
            self.assume(ends, false);
        }
        self.guards.split_off(known)
    }

    fn change(&mut self, counter: TermId, next: TermId) -> CounterStep {
        match self.trace.terms.get(next) {
            _ if next == counter => CounterStep::Adds(self.trace.terms.number(0.0)),
            Term::Binary(Operator::Add, a, step) | Term::Binary(Operator::Add, step, a) if a == counter => {
                CounterStep::Adds(step)
            }
            Term::Binary(Operator::Multiply, a, b) if a == counter || b == counter => CounterStep::Grows,
            Term::Binary(Operator::Subtract | Operator::Quotient, a, _) if a == counter => {
                CounterStep::Shrinks
            }
            _ => CounterStep::Unknown,
        }
    }

    /// The place that a global variable's name stands for.
    pub fn place_of(&self, global: Handle<naga::GlobalVariable>) -> Place {
        let is_private = self.module.global_variables[global].space == AddressSpace::Private;
        Place {
            root: if is_private { Root::Variable(global.index()) } else { Root::Global(global) },
            steps: Vec::new(),
        }
    }
}
