# Comments, questions and answers. The Hindi is model-written.

- &said
  key: ntf.comment_added
  label: Someone comments on a request of yours, or one that you handle
  application: ntf
  category: MENTION
  channels:
    supported: [IN_APP, EMAIL, PUSH, SMS, WHATSAPP, CHAT]
    default: [IN_APP, EMAIL, PUSH]
  destination: /console/requests/{{ data.instance_id }}
  collapse_seconds: 0
  expiry_hours: 720
  data_schema:
    type: object
    additionalProperties: false
    required: [instance_id, label, requester]
    properties:
      instance_id: {type: string}
      task_id: {type: string}
      question_id: {type: string}
      request_type: {type: string}
      label: {type: string}
      subject: {type: string}
      title: {type: string}
      requester: {type: string, format: person}
      asker: {type: string, format: person}
      person: {type: string, format: person}
      comment: {type: string}
      private: {type: boolean}
  examples:
    - instance_id: 0199c82c-c000-7000-8000-000000000001
      task_id: 0199c82c-c000-7000-8000-000000000002
      question_id: 0199c82c-c000-7000-8000-000000000003
      label: Expense claim
      title: Visit to Chennai
      requester: Meera Nair
      asker: Vikram Shah
      person: Meera Nair
      comment: The hotel was booked by the customer.
  templates:
    en:
      title: "{% if data.private %}Private comment{% else %}Comment{% endif %}: {{ data.title | default: data.label }}"
      body: >-
        {% if data.private %}There is a private comment on {{ data.requester }}'s request. Open it to read it.
        {%- else %}{{ actor | default: "Someone" }} wrote: {{ data.comment }}{% endif %}
    hi:
      title: "{% if data.private %}निजी टिप्पणी{% else %}टिप्पणी{% endif %}: {{ data.title | default: data.label }}"
      body: >-
        {% if data.private %}{{ data.requester }} के अनुरोध पर एक निजी टिप्पणी है। पढ़ने के लिए उसे खोलें।
        {%- else %}{{ actor | default: "किसी" }} ने लिखा: {{ data.comment }}{% endif %}

- <<: *said
  key: ntf.question_asked
  label: An approver has a question for you
  category: TASK
  destination: /console/questions/{{ data.question_id }}
  templates:
    en:
      title: "Question from {{ data.asker }}: {{ data.title | default: data.label }}"
      body: >-
        {{ data.asker }} asks about
        {% if data.requester == recipient %}your{% else %}{{ data.requester }}'s{% endif %}
        request ({{ data.label }}): {{ data.comment }}
    hi:
      title: "{{ data.asker }} का प्रश्न: {{ data.title | default: data.label }}"
      body: >-
        {{ data.asker }} ने
        {% if data.requester == recipient %}आपके{% else %}{{ data.requester }} के{% endif %}
        अनुरोध ({{ data.label }}) के बारे में पूछा है: {{ data.comment }}

- <<: *said
  key: ntf.question_answered
  label: Your question is answered
  category: APPROVAL
  destination: /console/tasks/{{ data.task_id }}
  templates:
    en:
      title: "Answered: {{ data.title | default: data.label }} from {{ data.requester }}"
      body: >-
        {{ actor | default: data.person }} answered
        {% if data.asker == recipient %}your{% else %}{{ data.asker }}'s{% endif %}
        question: {{ data.comment }}
    hi:
      title: "उत्तर मिला: {{ data.requester }} का अनुरोध ({{ data.title | default: data.label }})"
      body: >-
        {{ actor | default: data.person }} ने
        {% if data.asker == recipient %}आपके{% else %}{{ data.asker }} के{% endif %}
        प्रश्न का उत्तर दिया: {{ data.comment }}

- <<: *said
  key: ntf.question_unanswered
  label: The person whom you asked has left
  category: APPROVAL
  destination: /console/tasks/{{ data.task_id }}
  templates:
    en:
      title: "No answer will come: {{ data.label }} from {{ data.requester }}"
      body: "{{ data.person }} is no longer active, so the question is closed. Ask someone else, or decide."
    hi:
      title: "उत्तर नहीं आएगा: {{ data.requester }} का अनुरोध ({{ data.label }})"
      body: "{{ data.person }} अब सक्रिय नहीं हैं, इसलिए प्रश्न बंद हो गया है। किसी और से पूछें, या निर्णय लें।"
