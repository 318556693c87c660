//! Logs, audit and forecast: functions over run records.
