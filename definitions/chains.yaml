# The request types and chains that a new tenant starts with. Their schemas name only what the
# chain reads and allow anything else, so a module can add its own fields.
key: attendance
type:
  label: Attendance request
chain:
  steps:
    - {name: Manager, resolver: REPORTING_MANAGER}
---
key: regularization
type:
  label: Attendance regularization
chain:
  steps:
    - {name: Manager, resolver: REPORTING_MANAGER}
---
key: permission
type:
  label: Permission
chain:
  steps:
    - {name: Manager, resolver: REPORTING_MANAGER}
---
key: overtime
type:
  label: Overtime
chain:
  steps:
    - {name: Manager, resolver: REPORTING_MANAGER}
---
key: comp_off
type:
  label: Compensatory off
chain:
  steps:
    - {name: Manager, resolver: REPORTING_MANAGER}
---
key: device
type:
  label: Device
chain:
  steps:
    - {name: Manager, resolver: REPORTING_MANAGER}
---
key: leave
type:
  label: Leave
  context_schema:
    type: object
    required: [days]
    properties:
      days: {title: Days, type: number, exclusiveMinimum: 0}
chain:
  steps:
    - {name: Manager, resolver: REPORTING_MANAGER}
    - name: HR
      condition: days > 5
      resolver: ROLE_IN_SCOPE
      resolver_args: {role: hr_manager, scope: LOCATION}
---
key: shift_swap
type:
  label: Shift swap
  context_schema:
    type: object
    required: [counterpart]
    properties:
      counterpart: {title: Swap with, type: string}
chain:
  steps:
    - {name: Counterpart, resolver: COUNTERPART, never_auto: true}
    - {name: Manager, resolver: REPORTING_MANAGER}
---
key: claim
type:
  label: Expense claim
  context_schema:
    type: object
    required: [amount]
    properties:
      amount: {title: Amount, type: number, format: money, minimum: 0}
chain:
  steps:
    - {name: Manager, resolver: REPORTING_MANAGER}
    - name: Department head
      condition: amount > 25000
      resolver: DEPARTMENT_HEAD
      same_approver: CARRY_OVER
    - name: Finance
      resolver: ROLE_IN_SCOPE
      resolver_args: {role: finance_admin, scope: LOCATION}
      use_fallback: false
---
key: separation
type:
  label: Separation
chain:
  steps:
    - {name: Manager, resolver: REPORTING_MANAGER}
    - name: HR
      resolver: ROLE_IN_SCOPE
      resolver_args: {role: hr_manager, scope: LOCATION}
---
key: timesheet
type:
  label: Timesheet
  context_schema:
    type: object
    required: [project]
    properties:
      project: {title: Project, type: string}
chain:
  steps:
    - {name: Project manager, resolver: PROJECT_MANAGER}
---
key: payroll_run
type:
  label: Payroll run
  raised_by: [finance_admin, hr_admin, org_owner]
chain:
  steps:
    - name: Finance
      resolver: ROLE_IN_SCOPE
      resolver_args: {role: finance_admin, scope: LOCATION}
      use_fallback: false
---
key: profile_change
type:
  label: Profile change
chain:
  steps:
    - name: HR
      resolver: ROLE_IN_SCOPE
      resolver_args: {role: hr_manager, scope: LOCATION}
