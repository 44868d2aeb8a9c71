package spec

import (
	"io/fs"
	"reflect"
	"slices"
	"strconv"

	"github.com/ldfpg/ldfpg/step"
)

type object = map[string]any

func typed(kind, doc string) object { return object{"type": kind, "description": doc} }

func closed(properties object) object {
	return object{"type": []string{"object", "null"}, "properties": properties, "patternProperties": object{"^(x-|<<$)": true}, "additionalProperties": false}
}

func mappingOf(values any) object { return object{"type": "object", "additionalProperties": values} }

func oneOrMore(item any) object {
	return object{"anyOf": []any{item, object{"type": "array", "items": item}}}
}

func reference(name string) object { return object{"$ref": "#/definitions/" + name} }

func has(key, value string) object {
	return object{"type": "object", "required": []string{key}, "properties": object{key: object{"const": value}}}
}

// Schema returns a JSON Schema of specs, with the parameters of the steps as their own types give them.
func Schema(steps step.Registry, recipes fs.FS) (object, error) {
	definitions, byUses := object{}, []any{}
	with := func(name string) object { return object{"properties": object{"with": reference(name)}} }
	for _, name := range steps.Names() {
		params := structSchema(steps[name].Params, nil)
		for param, schema := range params["properties"].(object) {
			if value := steps[name].Default(param); value != nil {
				schema.(object)["default"] = value
			}
		}
		params["description"], definitions[name] = steps[name].Doc, params
		byUses = append(byUses, object{"if": has("uses", name), "then": with(name)})
	}
	// A step that changes one of a recipe's has no uses of its own.
	var byRecipe []any
	for _, recipe := range Recipes(recipes) {
		s, err := Load(recipe, recipes)
		if err != nil {
			return nil, err
		}
		labels := object{}
		for _, st := range s.Steps {
			labels[st.Label.Text()] = object{"if": object{"required": []string{"uses"}}, "else": with(st.Uses.Text())}
		}
		byRecipe = append(byRecipe, object{"if": has("extends", recipe), "then": object{"properties": object{"steps": object{"properties": labels}}}})
	}
	stepSchema := closed(object{
		"uses":      object{"type": "string", "examples": steps.Names(), "description": "the step to run"},
		"needs":     mappingOf(object{"type": []string{"string", "null"}}),
		"with":      object{"type": []string{"object", "null"}},
		"artifact":  typed("string", "a stored artifact, by name or address, that stands for the step"),
		"init_from": typed("string", "the label of a finished training to continue"),
		"queue":     typed("string", "cpu, gpu, or the queue of someone else's worker"),
		"version":   typed("integer", "of a step that only that worker has"),
		"retries":   typed("integer", "tries after the first"),
		"timeout":   typed("string", "the longest that one try may take, such as 30m"),
	})
	stepSchema["allOf"] = byUses
	schema := closed(object{
		"name":    typed("string", "names the runs"),
		"extends": object{"type": "string", "examples": Recipes(recipes), "description": "a recipe or a path"},
		"steps":   mappingOf(stepSchema),
		"outputs": mappingOf(object{"type": []string{"string", "null"}}),
		"sweep":   oneOrMore(roundSchema()),
	})
	schema["$schema"], schema["definitions"], schema["allOf"] = "http://json-schema.org/draft-07/schema#", definitions, byRecipe
	return schema, nil
}

func roundSchema() object {
	settings := mappingOf(true)
	return closed(object{
		"name": typed("string", "of the round"), "grid": settings, "zip": oneOrMore(settings), "points": oneOrMore(settings),
		"exclude": oneOrMore(settings), "seeds": oneOrMore(typed("integer", "the seeds, or their number")),
		"until": typed("string", "the last step to run"), "keep": typed("integer", "the best trials to take into the next round"),
		"objective": object{"anyOf": []any{typed("string", "STEP.NAME"), closed(object{
			"metric": typed("string", "STEP.NAME"), "goal": object{"enum": []string{"min", "max"}}, "min_novelty": typed("number", "under it a trial cannot win"),
		})}},
		"search": closed(object{
			"method": object{"enum": []string{"tpe", "random"}}, "trials": typed("integer", "points to draw"), "seed": typed("integer", "of the draws"), "space": settings,
		}),
		"early_stopping": closed(object{
			"step": typed("string", "the training to stop"), "rungs": typed("integer", "looks, the last at full length"),
			"factor": typed("integer", "one trial in so many goes on"), "with": settings,
		}),
	})
}

func structSchema(params []step.Param, enclosing []reflect.Type) object {
	properties := object{}
	for _, p := range params {
		schema := paramSchema(p, enclosing)
		if doc := p.Tag.Get("doc"); doc != "" {
			schema["description"] = doc
		}
		properties[p.Name] = schema
	}
	return closed(properties)
}

// scalarSchema is of text: any scalar is read as it was typed.
func scalarSchema() object { return object{"type": []string{"string", "number", "boolean"}} }

func fileSchema(p step.Param) object {
	mapping := closed(object{"path": scalarSchema(), "name": scalarSchema()})
	mapping["type"] = "object"
	if p.Required() {
		mapping["required"] = []string{"path"}
	}
	return object{"anyOf": []any{scalarSchema(), mapping}}
}

// paramSchema is told the types that enclose the parameter. Where a type contains itself, anything passes.
func paramSchema(p step.Param, enclosing []reflect.Type) object {
	if slices.Contains(enclosing, p.Type) {
		return object{}
	}
	enclosing = append(enclosing, p.Type)
	element := func() object { return paramSchema(step.Param{Type: p.Type.Elem(), Tag: p.Tag}, enclosing) }
	switch kind := p.Type.Kind(); {
	case len(p.Choices()) > 0 && kind == reflect.String:
		return object{"enum": p.Choices()}
	case kind == reflect.String:
		return scalarSchema()
	case p.Type == reflect.TypeFor[step.File]():
		return fileSchema(p)
	case kind == reflect.Interface:
		return object{}
	case kind == reflect.Bool:
		return object{"type": "boolean"}
	case kind == reflect.Pointer:
		return object{"anyOf": []any{element(), object{"type": "null"}}}
	case kind == reflect.Slice:
		return oneOrMore(element())
	case kind == reflect.Array:
		return object{"type": "array", "items": element(), "minItems": p.Type.Len(), "maxItems": p.Type.Len()}
	case kind == reflect.Map:
		return mappingOf(element())
	case kind == reflect.Struct:
		return structSchema(step.ParamsOf(p.Type), enclosing)
	}
	schema := object{"type": "integer"}
	if reflect.Zero(p.Type).CanFloat() {
		schema["type"] = "number"
	}
	for tag, keyword := range map[string]string{"min": "minimum", "max": "maximum", "above": "exclusiveMinimum", "below": "exclusiveMaximum"} {
		if limit, err := strconv.ParseFloat(p.Tag.Get(tag), 64); err == nil {
			schema[keyword] = limit
		}
	}
	return schema
}
