"""Ways to reach a person outside the inbox: providers, their set-up, and who can be reached.

To send: `reach.reach` gives addresses, `lookup.Accounts.routes` the routes to try in order,
`Route.attempt` an answer, and `sending.record` stores what the answers imply.
"""
