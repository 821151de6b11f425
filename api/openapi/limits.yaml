schemas:
  Period: {type: string, enum: [hour, day, week, month, total], description: "By the calendar, in UTC."}
  Limits:
    required:
      running_time: {$field: setLimits}
      period: {$field: setLimits}
      actions_per_minute: {$field: setLimits}
      action_burst: {$field: setLimits}
      running_time_used: {type: integer}
      renews_at: {$ref: TimeOrNull}
      frozen_at: {$ref: TimeOrNull}
      frozen_reason: {type: [string, "null"]}
