name: patchwarden
description: Says what a pull request does to Envoy Gateway's config, and fails if it breaks it.
branding: { icon: shield, color: blue }

inputs:
  paths:
    description: The files, folders, kustomizations or charts to check, one on each line.
    default: .
  from:
    description: The git ref before the change. With none, as on a new branch, everything counts as new.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  to:
    description: The git ref after the change. By default, the working directory.
  args:
    description: More arguments of `patchwarden check`, one on each line, such as --fail-on=warning.
  sarif:
    description: A file to write SARIF to.
  image:
    description: An image of the Dockerfile's target `ci`. By default it is built.
  envoy-gateway:
    description: The version of Envoy Gateway in the image that is built, such as v1.10.0.
  envoy:
    description: The version of Envoy in the image that is built, such as v1.40.2.

outputs:
  report:
    description: The path of the Markdown report, for a comment on the pull request.
    value: ${{ steps.check.outputs.report }}

runs:
  using: composite
  steps:
    - id: check
      shell: bash
      run: '"$GITHUB_ACTION_PATH/tools/action/run"'
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_FROM: ${{ inputs.from }}
        INPUT_TO: ${{ inputs.to }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_IMAGE: ${{ inputs.image }}
        INPUT_ENVOY_GATEWAY: ${{ inputs.envoy-gateway }}
        INPUT_ENVOY: ${{ inputs.envoy }}
