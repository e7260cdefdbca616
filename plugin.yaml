name: hermes-rehearsal
version: 0.2.0
description: >-
  Rehearse customer merges on a copy of a shop's database and apply only what a person approves.
  Turn an agent's repeated tool calls into approved routines.
author: The Rehearsal authors
kind: standalone
requires_hermes: ">=0.19.0"
# Python dependencies are in pyproject.toml, beside this file.
provides_tools:
  - rehearsal_demo
  - rehearsal_databases
  - rehearsal_inspect
  - rehearsal_propose
  - rehearsal_report
  - kata_run
provides_hooks:
  - pre_llm_call
  - post_api_request
  - post_tool_call
  - transform_tool_result
  - post_approval_response
  - on_session_end
provides_middleware:
  - llm_request
