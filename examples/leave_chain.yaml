# ntf workflows apply examples/leave_chain.yaml --tenant acme
request_type: leave
on_behalf_mode: UP_TO_ACTOR_LEVEL
steps:
  - name: Manager
    resolver: REPORTING_MANAGER
    clock: WORKING
    remind_after_hours: 8
    escalate_after_hours: 16
  - name: HR
    condition: days > 3
    resolver: ROLE_IN_SCOPE
    resolver_args: {role: hr_manager, scope: LOCATION}
    same_approver: CARRY_OVER
