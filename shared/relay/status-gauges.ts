import { Gauge, type Registry } from '@prometheus-io/client';
import { conditionOf, type HasConditions } from '../api/conditions.ts';
import { fullName, isDeleting, type Kind, type ObjectName } from '../api/object.ts';
import { TrafficManagerBackend, TrafficManagerProfile } from '../api/traffic-manager.ts';

const LABELS = ['namespace', 'name', 'generation', 'condition', 'status', 'reason'] as const;
type Labels = Record<(typeof LABELS)[number], string>;

/** Set from the watch: a function keeps nothing between passes, so it cannot serve a gauge. */
class StatusGauge {
  readonly #gauge: Gauge<keyof Labels>;
  readonly #conditionType: string;
  /** One series an object. */
  readonly #series = new Map<string, Labels>();

  constructor(registry: Registry, subject: string, conditionType: string) {
    this.#conditionType = conditionType;
    this.#gauge = new Gauge({
      name: `fleet_networking_traffic_manager_${subject}_status_last_timestamp_seconds`,
      help: `When the ${subject} was last seen to change, labelled with its ${conditionType} condition.`,
      labelNames: LABELS,
      registers: [registry],
    });
  }

  changed(object: HasConditions): void {
    const { namespace, name, generation } = object.metadata;
    const condition = conditionOf(object, this.#conditionType);
    if (isDeleting(object)) this.deleted(object.metadata);
    if (isDeleting(object) || condition?.observedGeneration !== generation) return;
    this.deleted(object.metadata);
    const { type, status, reason } = condition;
    const labels = { namespace, name, generation: String(generation), condition: type, status, reason };
    this.#series.set(fullName(object.metadata), labels);
    this.#gauge.setToCurrentTime(labels);
  }

  deleted(name: ObjectName): void {
    const labels = this.#series.get(fullName(name));
    if (labels) this.#gauge.remove(labels);
    this.#series.delete(fullName(name));
  }
}

export function statusGauges(registry: Registry): Map<Kind, StatusGauge> {
  return new Map<Kind, StatusGauge>([
    [TrafficManagerProfile, new StatusGauge(registry, 'profile', 'Programmed')],
    [TrafficManagerBackend, new StatusGauge(registry, 'backend', 'Accepted')],
  ]);
}
