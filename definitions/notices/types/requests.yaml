# News of a request, for those it concerns. The Hindi is model-written.

- &request
  key: ntf.request_decided
  label: Your request is decided
  application: ntf
  category: STATUS
  channels: &channels
    supported: [IN_APP, EMAIL, PUSH, SMS, WHATSAPP, CHAT]
    default: [IN_APP, EMAIL, PUSH]
  destination: /console/requests/{{ data.instance_id }}
  collapse_seconds: 0
  expiry_hours: 720
  data_schema:
    type: object
    additionalProperties: false
    required: [instance_id, label, requester, status]
    properties:
      instance_id: {type: string}
      request_type: {type: string}
      label: {type: string}
      subject: {type: string}
      title: {type: string}
      requester: {type: string, format: person}
      initiator: {type: string, format: person}
      acting_for: {type: string, format: person}
      status: {type: string}
      revision: {type: integer}
      comment: {type: string}
      auto: {type: boolean}
      reason: {type: string}
      context: {type: object}
      approved_amount: {type: number}
  examples:
    - instance_id: 0199c82c-c000-7000-8000-000000000001
      request_type: leave
      label: Leave
      title: Three days in May
      requester: recipient
      initiator: Vikram Shah
      status: APPROVED
      context: {days: 3}
    - instance_id: 0199c82c-c000-7000-8000-000000000002
      label: Expense claim
      requester: Meera Nair
      acting_for: Vikram Shah
      status: REJECTED
      comment: The receipt is missing.
    - instance_id: 0199c82c-c000-7000-8000-000000000003
      label: Expense claim
      requester: recipient
      status: APPROVED
      approved_amount: 18400
  templates:
    en:
      title: "{{ data.status | capitalize }}: {{ data.title | default: data.label }}"
      body: >-
        {% if data.requester == recipient %}Your{% else %}{{ data.requester }}'s{% endif %}
        request ({{ data.label }}) was {{ data.status | downcase }}
        {%- if data.auto %} automatically{% elsif actor %} by {{ actor }}
        {%- if data.acting_for %}, standing in for {{ data.acting_for }}{% endif %}{% endif %}.
        {%- if data.status == "APPROVED" and data.approved_amount != nil %} Approved amount: {{ data.approved_amount | money }}.{% endif %}
        {%- if data.comment %} Comment: {{ data.comment }}{% elsif data.reason %} {{ data.reason }}.{% endif %}
    hi:
      title: >-
        {% case data.status %}{% when "APPROVED" %}स्वीकृत{% when "REJECTED" %}अस्वीकृत{% else %}रद्द{% endcase %}:
        {{ data.title | default: data.label }}
      body: >-
        {% if data.requester == recipient %}आपका{% else %}{{ data.requester }} का{% endif %}
        अनुरोध ({{ data.label }})
        {%- if data.auto %} अपने-आप{% elsif actor %}
        {%- if data.acting_for %} {{ data.acting_for }} की ओर से{% endif %} {{ actor }} द्वारा{% endif %}
        {% case data.status %}{% when "APPROVED" %}स्वीकृत{% when "REJECTED" %}अस्वीकृत{% else %}रद्द{% endcase %}
        किया गया।
        {%- if data.status == "APPROVED" and data.approved_amount != nil %} स्वीकृत राशि: {{ data.approved_amount | money }}।{% endif %}
        {%- if data.comment %} टिप्पणी: {{ data.comment }}{% endif %}

- <<: *request
  key: ntf.request_closed
  label: A request that you handled is cancelled or times out
  templates:
    en:
      title: "{{ data.status | capitalize }}: {{ data.label }} from {{ data.requester }}"
      body: >-
        {{ data.requester }}'s request ({{ data.title | default: data.label }}) was
        {{ data.status | downcase }}
        {%- if data.auto %} automatically, because nobody decided in time{% elsif actor %} by {{ actor }}{% endif %}.
        You need do nothing more.
        {%- if data.comment %} Comment: {{ data.comment }}{% endif %}
    hi:
      title: "बंद हुआ: {{ data.requester }} का अनुरोध ({{ data.label }})"
      body: >-
        {{ data.requester }} का अनुरोध ({{ data.title | default: data.label }})
        {%- if data.auto %} समय पर निर्णय न होने से अपने-आप{% elsif actor %} {{ actor }} द्वारा{% endif %}
        {% case data.status %}{% when "APPROVED" %}स्वीकृत{% when "REJECTED" %}अस्वीकृत{% else %}रद्द{% endcase %}
        किया गया। आपको अब कुछ नहीं करना है।
        {%- if data.comment %} टिप्पणी: {{ data.comment }}{% endif %}

- <<: *request
  key: ntf.request_sent_back
  label: Your request is sent back
  category: TASK
  templates:
    en:
      title: "Sent back: {{ data.title | default: data.label }}"
      body: >-
        {% if data.requester == recipient %}Your{% else %}{{ data.requester }}'s{% endif %}
        request ({{ data.label }}) was sent back{% if actor %} by {{ actor }}{% endif %}
        {%- if data.acting_for %}, standing in for {{ data.acting_for }}{% endif %}.
        Change it and resubmit it, or withdraw it.
        {%- if data.comment %} Comment: {{ data.comment }}{% endif %}
    hi:
      title: "वापस भेजा गया: {{ data.title | default: data.label }}"
      body: >-
        {% if data.requester == recipient %}आपका{% else %}{{ data.requester }} का{% endif %}
        अनुरोध ({{ data.label }})
        {%- if data.acting_for %} {{ data.acting_for }} की ओर से{% endif %}
        {%- if actor %} {{ actor }} द्वारा{% endif %} वापस भेजा गया है।
        इसे सुधारकर दोबारा भेजें, या वापस ले लें।
        {%- if data.comment %} टिप्पणी: {{ data.comment }}{% endif %}

- <<: *request
  key: ntf.request_cut
  label: An approver cuts a line of your request
  data_schema:
    type: object
    additionalProperties: false
    required: [instance_id, label, requester, lines, approved_amount]
    properties:
      instance_id: {type: string}
      request_type: {type: string}
      label: {type: string}
      subject: {type: string}
      title: {type: string}
      requester: {type: string, format: person}
      acting_for: {type: string, format: person}
      step_name: {type: string}
      comment: {type: string}
      lines: {type: array, items: {type: object}}
      approved_amount: {type: number}
  examples:
    - instance_id: 0199c82c-c000-7000-8000-000000000001
      label: Expense claim
      title: Trade fair in Delhi
      requester: recipient
      comment: The limit for a taxi is 800.
      lines: [{id: 2, claimed: 1400, approved: 800}]
      approved_amount: 18400
  templates:
    en:
      title: "Amount cut: {{ data.title | default: data.label }}"
      body: >-
        {% if data.requester == recipient %}Your{% else %}{{ data.requester }}'s{% endif %}
        request ({{ data.label }}) was cut{% if actor %} by {{ actor }}{% endif %}
        {%- if data.acting_for %}, standing in for {{ data.acting_for }}{% endif %},
        and now stands at {{ data.approved_amount | money }}.
        {%- for line in data.lines limit: 20 %} Line {{ line.id }}: {{ line.approved | money }}
        of {{ line.claimed | money }} claimed.{% endfor %}
        {%- if data.lines.size > 20 %} Open the request for the other cuts.{% endif %}
        {%- if data.comment %} Reason: {{ data.comment }}{% endif %}
    hi:
      title: "राशि में कटौती: {{ data.title | default: data.label }}"
      body: >-
        {% if data.requester == recipient %}आपके{% else %}{{ data.requester }} के{% endif %}
        अनुरोध ({{ data.label }}) में
        {%- if data.acting_for %} {{ data.acting_for }} की ओर से{% endif %}
        {%- if actor %} {{ actor }} द्वारा{% endif %} कटौती की गई है।
        अब राशि {{ data.approved_amount | money }} है।
        {%- for line in data.lines limit: 20 %} पंक्ति {{ line.id }}: {{ line.claimed | money }}
        के दावे में से {{ line.approved | money }}।{% endfor %}
        {%- if data.lines.size > 20 %} बाकी कटौतियाँ देखने के लिए अनुरोध खोलें।{% endif %}
        {%- if data.comment %} कारण: {{ data.comment }}{% endif %}

- <<: *request
  key: ntf.request_filed
  label: Someone files a request on your behalf
  preference_mode: MANDATORY
  templates:
    en:
      title: "Filed on your behalf: {{ data.title | default: data.label }}"
      body: >-
        {{ data.initiator | default: "Someone" }} filed a request ({{ data.label }}) on your behalf.
        Open it to check the details.
    hi:
      title: "आपकी ओर से दर्ज: {{ data.title | default: data.label }}"
      body: >-
        {{ data.initiator | default: "किसी" }} ने आपकी ओर से एक अनुरोध ({{ data.label }}) दर्ज किया है।
        विवरण जाँचने के लिए इसे खोलें।

- <<: *request
  key: ntf.request_revised
  label: Someone else changes your request
  collapse_seconds: 120
  templates:
    en:
      title: "Changed: {{ data.title | default: data.label }}"
      body: >-
        Your request ({{ data.label }}) was changed{% if actor %} by {{ actor }}{% endif %},
        so its approval starts again from the first step.
    hi:
      title: "बदला गया: {{ data.title | default: data.label }}"
      body: >-
        आपका अनुरोध ({{ data.label }}){% if actor %} {{ actor }} द्वारा{% endif %} बदला गया है,
        इसलिए इसकी स्वीकृति पहले चरण से दोबारा शुरू होगी।

# No shipped subscription uses this one. It is for a tenant's own, to keep anyone informed.
- <<: *request
  key: ntf.request_update
  label: News of someone else's request
  collapse_seconds: 120
  templates:
    en:
      title: "For your information: {{ data.label }} from {{ data.requester }}"
      body: >-
        {{ data.requester }}'s request ({{ data.title | default: data.label }})
        {% case data.status %}{% when "RUNNING" %}is waiting for approval{% when "BLOCKED" %}has no approver
        {%- else %}was {{ data.status | downcase | replace: "_", " " }}{% endcase %}.
    hi:
      title: "आपकी जानकारी के लिए: {{ data.requester }} का अनुरोध ({{ data.label }})"
      body: >-
        {{ data.requester }} का अनुरोध ({{ data.title | default: data.label }})
        {% case data.status %}{% when "APPROVED" %}स्वीकृत हो गया{% when "REJECTED" %}अस्वीकृत हो गया
        {%- when "CANCELLED" %}रद्द हो गया{% when "SENT_BACK" %}वापस भेजा गया{% when "BLOCKED" %}रुका हुआ
        {%- else %}स्वीकृति की प्रतीक्षा में{% endcase %} है।

- key: ntf.request_refused
  label: Your request cannot be filed
  application: ntf
  category: STATUS
  severity: WARNING
  channels: *channels
  data_schema:
    type: object
    additionalProperties: false
    properties:
      request_type: {type: string}
      subject: {type: string}
      requester: {type: string, format: person}
      initiator: {type: string, format: person}
      code: {type: string}
      reason: {type: string}
  examples:
    - {request_type: comp_off, subject: CO-17, requester: recipient, code: invalid, reason: "context.days: is required"}
  templates:
    en:
      title: "Not filed: {{ data.request_type | replace: '_', ' ' }} {{ data.subject | truncate: 40 }}"
      body: >-
        {% if data.requester == recipient %}Your{% else %}{{ data.requester }}'s{% endif %}
        request could not be filed, and has not reached any approver. Reason: {{ data.reason }}
    hi:
      title: "दर्ज नहीं हुआ: {{ data.request_type | replace: '_', ' ' }} {{ data.subject | truncate: 40 }}"
      body: >-
        {% if data.requester == recipient %}आपका{% else %}{{ data.requester }} का{% endif %}
        अनुरोध दर्ज नहीं हो सका और किसी स्वीकर्ता तक नहीं पहुँचा है। कारण: {{ data.reason }}
