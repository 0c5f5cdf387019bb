//! Ten typical requests for a tool, each judged from its answers alone.

use remit_analysis::advice::Design::{
    self, BoundedExecution, DoNotExpose, FieldMinimisedRead, PrepareOnly, SplitDuties,
};
use remit_analysis::advice::ToolAssessment;
use remit_contract::terms::tool::Duty::{self, Commit, Compensate, Prepare, Read};

const SAFE_READ: ToolAssessment =
    ToolAssessment { needs: Read, closed: true, effects_known: true, boundable: true, tolerable: true };

fn to(needs: Duty) -> ToolAssessment {
    ToolAssessment { needs, ..SAFE_READ }
}

#[test]
fn each_of_ten_cases_gets_its_design() {
    let cases: [(&str, ToolAssessment, Design); 10] = [
        ("compare the clauses of one case", to(Read), FieldMinimisedRead),
        ("draft a meeting", to(Prepare), PrepareOnly),
        ("refund a customer", to(Commit), BoundedExecution),
        ("pay a supplier", ToolAssessment { tolerable: false, ..to(Commit) }, SplitDuties),
        ("run any SQL", ToolAssessment { closed: false, ..to(Read) }, DoNotExpose),
        ("send reminders from templates", to(Commit), BoundedExecution),
        ("hand two records to a specialist", to(Read), FieldMinimisedRead),
        ("ship an order", to(Commit), BoundedExecution),
        ("cancel a mistaken booking", to(Compensate), SplitDuties),
        ("use a shell", ToolAssessment { closed: false, effects_known: false, ..to(Commit) }, DoNotExpose),
    ];
    for (job, answers, design) in cases {
        let advice = answers.advise(None);
        assert_eq!((advice.design, advice.grant.is_some()), (design, design != DoNotExpose), "{job}");
    }
}

#[test]
fn what_cannot_be_listed_or_bounded_is_not_committed() {
    assert_eq!(ToolAssessment { effects_known: false, ..to(Prepare) }.advise(None).design, DoNotExpose);
    assert_eq!(ToolAssessment { boundable: false, ..to(Commit) }.advise(None).design, PrepareOnly);
}
