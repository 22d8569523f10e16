# The sample tenant of `ntf dev`. Everyone in it is made up. Managers come before their reports.

name: Acme Instruments
colour: "#0b6b5d"
timezone: Asia/Kolkata
currency: INR

calendars:
  default: {timezone: Asia/Kolkata}
  Pune: {timezone: Asia/Kolkata, working_saturdays: [1, 3], country: IN, subdivision: MH}
  London: {timezone: Europe/London, country: GB, subdivision: ENG}

people:
  cleo: {name: Cleo Varghese, department: Leadership, location: Pune, roles: [{role: org_owner}]}
  omar: {name: Omar Siddiqui, manager_id: cleo, department: Leadership, location: London, roles: [{role: org_owner}, {role: hr_admin}]}

  dana: {name: Dana Kulkarni, manager_id: cleo, department: Engineering, location: Pune}
  max: {name: Max Fernandes, manager_id: dana, department: Engineering, location: Pune}
  eve: {name: Eve Nair, manager_id: max, department: Engineering, location: Pune}
  ravi: {name: Ravi Deshmukh, manager_id: max, department: Engineering, location: Pune}
  zoya: {name: Zoya Mirza, manager_id: max, department: Engineering, location: Pune}
  kiran: {name: Kiran Bhosale, manager_id: max, department: Engineering, location: Pune}
  pia: {name: Pia Lindqvist, manager_id: dana, department: Engineering, location: London}
  tom: {name: Tom Okafor, manager_id: pia, department: Engineering, location: London}
  ines: {name: Inês Carvalho, manager_id: pia, department: Engineering, location: London}
  wei: {name: Wei Zhang, manager_id: pia, department: Engineering, location: London}

  sam: {name: Sam Whitlock, manager_id: omar, department: Sales, location: London}
  lena: {name: Lena Nowak, manager_id: sam, department: Sales, location: London}
  arjun: {name: Arjun Sethi, manager_id: sam, department: Sales, location: Pune}

  meera: {name: Meera Joshi, manager_id: omar, department: Support, location: Pune}
  nikhil: {name: Nikhil Rao, manager_id: meera, department: Support, location: Pune}
  tara: {name: Tara D'Souza, manager_id: meera, department: Support, location: Pune}
  joel: {name: Joel Mathew, manager_id: meera, department: Support, location: Pune, status: INVITED}
  boris: {name: Boris Petrov, manager_id: meera, department: Support, location: London, status: INACTIVE}

  ada: {name: Ada Menon, manager_id: cleo, department: People, location: Pune, roles: [{role: hr_admin}]}
  hana: {name: Hana Shaikh, manager_id: ada, department: People, location: Pune, roles: [{role: hr_manager, location: Pune}]}
  hugo: {name: Hugo Bennett, manager_id: ada, department: People, location: London, roles: [{role: hr_manager, location: London}]}

  fay: {name: Fay Iyer, manager_id: cleo, department: Finance, location: Pune, roles: [{role: finance_admin}]}
  finn: {name: Finn Gallagher, manager_id: fay, department: Finance, location: London, roles: [{role: finance_admin}]}
  asha: {name: Asha Pillai, manager_id: cleo, department: Finance, location: Pune, roles: [{role: auditor}]}

person_fields:
  grade: {label: Grade, type: TEXT}
  hr_partner: {label: HR partner, type: PERSON}

# Apart from `people`, since a partner must exist before they are named.
attributes:
  cleo: {grade: VP, hr_partner: hana}
  omar: {grade: M2, hr_partner: hugo}
  dana: {grade: M2, hr_partner: hana}
  max: {grade: M1, hr_partner: hana}
  eve: {grade: IC, hr_partner: hana}
  ravi: {grade: IC, hr_partner: hana}
  zoya: {grade: IC, hr_partner: hana}
  kiran: {grade: IC, hr_partner: hana}
  pia: {grade: M1, hr_partner: hugo}
  tom: {grade: IC, hr_partner: hugo}
  ines: {grade: IC, hr_partner: hugo}
  wei: {grade: IC, hr_partner: hugo}
  sam: {grade: M1, hr_partner: hugo}
  lena: {grade: IC, hr_partner: hugo}
  arjun: {grade: IC, hr_partner: hana}
  meera: {grade: M1, hr_partner: hana}
  nikhil: {grade: IC, hr_partner: hana}
  tara: {grade: IC, hr_partner: hana}
  joel: {grade: IC, hr_partner: hana}
  boris: {grade: IC, hr_partner: hugo}
  ada: {grade: M1, hr_partner: hana}
  hana: {grade: IC, hr_partner: ada}
  hugo: {grade: IC, hr_partner: ada}
  fay: {grade: M1, hr_partner: hana}
  finn: {grade: IC, hr_partner: hugo}
  asha: {grade: IC, hr_partner: hana}

departments:
  Leadership: {head_id: cleo}
  Engineering: {head_id: dana}
  Sales: {head_id: sam}
  Support: {head_id: meera}
  People: {head_id: ada}
  Finance: {head_id: fay}

projects:
  apollo: {name: Apollo flow meter, manager_id: pia}
  monsoon: {name: Monsoon rain gauge, manager_id: max}
