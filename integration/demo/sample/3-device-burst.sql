INSERT INTO rules (id, expr, decision, alert) VALUES ('device-burst',
  'COUNT(*) OVER (PARTITION BY device_id RANGE INTERVAL 5 MINUTE PRECEDING) > 3', 'review', TRUE);
