# No listener drains in business hours, unless a member of the group sre acknowledges it.
apiVersion: patchwarden.dev/v1alpha1
kind: PatchGuardrail
metadata:
  name: drain-hours
spec:
  validations:
    - name: drain-hours
      expression: >-
        size(drains) == 0 || acknowledged
        || now.getDayOfWeek('Europe/Berlin') in [0, 6]
        || now.getHours('Europe/Berlin') < 8 || now.getHours('Europe/Berlin') >= 18
      message: >-
        no listener may drain on weekdays from 08:00 to 18:00 in Berlin, unless the annotation
        patchwarden.dev/acknowledge-drain gives a reason
    - name: who-acknowledges
      expression: size(drains) == 0 || !acknowledged || 'sre' in requester.groups
      message: only the group sre may acknowledge a drain
